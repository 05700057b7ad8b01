"""Placement's configuration is found and read as oslo.config does it, and no policy is missed."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys

import pytest
from conftest import BERTH, ROOT
from placement_calls import Api
from reference_placement import ReferencePlacement
from servers import BerthPlacement, make_certificate

POLICY = '"placement:usages": "!"\n'

# The real service's own reading of its configuration.
ASK_PLACEMENT = """
import json, sys
from oslo_config import cfg
from placement import wsgi
config = cfg.ConfigOpts()
wsgi._parse_args(config, sys.argv, wsgi._get_config_files())
print(json.dumps(config.placement_database.connection))
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("@", str(folder)))


def naming(database):
    return f"[placement_database]\nconnection = sqlite:///@/{database}\n"


DATABASE_CASES = {
    "the environment wins": (
        {"placement.conf": naming("wrong")},
        {"OS_PLACEMENT_DATABASE__CONNECTION": "sqlite:///@/right"},
        [],
    ),
    "the last file of the default folder wins": (
        {
            ".placement/placement.conf": naming("wrong"),
            ".placement/placement.conf.d/10.conf": naming("wrong"),
            ".placement/placement.conf.d/20.conf": naming("right"),
            ".placement/placement.conf.d/30.conf.bak": naming("wrong"),
            ".placement/placement.conf.d/old/40.conf": naming("wrong"),
            "placement.conf.d/50.conf": naming("wrong"),
        },
        {},
        [],
    ),
    "the default folder is read with a given file": (
        {"own/api.conf": "", "placement.conf.d/db.conf": naming("right")},
        {},
        ["--config-file=@/own/api.conf"],
    ),
    "a given folder replaces the default one": (
        {"own/db.conf": naming("right"), "placement.conf.d/db.conf": naming("wrong")},
        {},
        ["--config-dir=@/own"],
    ),
    "a variable names the folder": (
        {"own/placement.conf": naming("right"), "placement.conf": naming("wrong")},
        {"OS_PLACEMENT_CONFIG_DIR": "@/own"},
        [],
    ),
    "a value that berth does not read goes on over lines with equals signs": (
        {
            "placement.conf": "[DEFAULT]\ndefault_log_levels = amqp=WARN,\n  sqlalchemy=WARN\n"
            + naming("right")
        },
        {},
        [],
    ),
    "options stand in for each other": (
        {
            "placement.conf": "[DEFAULT]\nstate_path = @\n[placement_database]\n"
            "mysql_sql_mode = a\nconnection = sqlite:///$state_path/"
            r"${mysql_sql_mode}-${api.auth_strategy}-\$b-$$c-$1-${-$"
        },
        {"OS_API__AUTH_STRATEGY": "noauth2"},
        [],
    ),
}


@pytest.mark.parametrize("files, env, flags", DATABASE_CASES.values(), ids=DATABASE_CASES)
def test_it_opens_the_database_that_placement_would(tmp_path, files, env, flags):
    write(tmp_path, files)
    env = {name: value.replace("@", str(tmp_path)) for name, value in env.items()}
    env["HOME"] = str(tmp_path)
    flags = [flag.replace("@", str(tmp_path)) for flag in flags]
    asked = [sys.executable, "-c", ASK_PLACEMENT, *flags]
    url = json.loads(subprocess.check_output(asked, env=os.environ | env))
    assert not url.endswith("wrong")
    with BerthPlacement(BERTH, *flags, env=env) as service:
        assert os.path.exists(url.removeprefix("sqlite:///"))
        assert not (service.home / "berth-placement.db").exists()


def test_the_folder_beside_a_given_file_wins_over_it(tmp_path):
    write(tmp_path, {"api.conf": naming("wrong"), "api.conf.d/db.conf": naming("right")})
    with BerthPlacement(BERTH, f"--config-file={tmp_path}/api.conf") as service:
        assert (tmp_path / "right").exists() and "api.conf.d/db.conf" in service.log


def test_an_empty_default_database_is_not_served_in_silence():
    with BerthPlacement(BERTH) as service:
        assert re.search(r"(?i)warn.*berth-placement.db.*none is named.*0 providers", service.log)


def test_max_allocation_candidates_cuts_an_answer_short():
    with BerthPlacement(BERTH, env={"OS_PLACEMENT__MAX_ALLOCATION_CANDIDATES": 2}) as service:
        api = Api(service.url)
        for name in "abc":
            api.add_provider(name, VCPU=1)
        limits = ("", "&limit=3", "&limit=1")
        assert [len(api.candidates(f"resources=VCPU:1{limit}")) for limit in limits] == [2, 2, 1]


def check(berth, folder, files):
    """Starts on a database that is no URL, so that it never gets as far as serving."""
    write(folder, {"own/placement.conf": ""} | files)
    flags = [f"--config-file={folder}/own/placement.conf", "--auth=noauth2"]
    return berth("placement", "serve", *flags, "--database=none", env={"HOME": str(folder)})


@pytest.mark.parametrize(
    "files",
    [
        {
            "own/placement.conf": "[oslo_policy]\npolicy_dirs = first\npolicy_dirs = second\n",
            "own/first/rules": POLICY,
        },
        {
            "own/placement.conf.d/p.conf": "[oslo_policy]\npolicy_file = mine.yaml\n",
            "own/mine.yaml": POLICY,
        },
        {
            "own/placement.conf": "[DEFAULT]\nat = @\n[oslo_policy]\npolicy_file = $at/mine.yaml\n",
            "mine.yaml": POLICY,
        },
        {"own/placement.conf": "[DEFAULT]\npolicy_file = mine.yaml\n", "own/mine.yaml": POLICY},
        {
            "own/placement.conf": "[DEFAULT]\npolicy_dirs = old\n[oslo_policy]\npolicy_dirs = new",
            "own/old/rules": POLICY,
        },
        {
            "own/placement.conf": "[oslo_policy]\npolicy_file = absent.yaml\n",
            "own/placement.conf.d/p.conf": "[DEFAULT]\npolicy_file = mine.yaml\n",
            "own/mine.yaml": POLICY,
        },
        {".placement/policy.yaml": POLICY},
        {".placement/policy.d/a.yaml": POLICY},
    ],
)
def test_no_policy_that_placement_would_load_is_missed(berth, tmp_path, files):
    refused = check(berth, tmp_path, files)
    assert refused.code == 2 and "placement:usages" in refused.err


@pytest.mark.parametrize("option, name", [("policy_file", "p/rules.yaml"), ("policy_dirs", "p")])
def test_a_policy_under_a_deprecated_name_binds_placement_and_stops_berth(
    berth, tmp_path, option, name
):
    files = {"own/placement.conf": f"[DEFAULT]\n{option} = @/{name}", "p/rules.yaml": POLICY}
    refused = check(berth, tmp_path, files)
    assert refused.code == 2 and "placement:usages" in refused.err
    with ReferencePlacement(options={f"DEFAULT.{option}": f"{tmp_path}/{name}"}) as real:
        assert Api(real.url).call("GET", "/usages?project_id=a").status == 403


@pytest.mark.parametrize(
    "first, second",
    [
        ("[api]\nauth_strategy = noauth2", "[DEFAULT]\nauth_strategy = keystone"),
        ("", "[api]\nauth_strategy = keystone\n[DEFAULT]\nauth_strategy = noauth2"),
    ],
)
def test_a_deprecated_name_wins_only_from_a_later_file(berth, tmp_path, first, second):
    write(tmp_path, {"1.conf": naming("db") + first, "2.conf": second})
    flags, env = [f"--config-dir={tmp_path}"], {"HOME": str(tmp_path)}
    script = ASK_PLACEMENT.replace("placement_database.connection", "api.auth_strategy")
    chosen = subprocess.check_output([sys.executable, "-c", script, *flags], env=os.environ | env)
    assert json.loads(chosen) == "keystone"
    refused = berth("placement", "serve", "--check", *flags, env=env)
    assert refused.code == 2 and "checked with Keystone" in refused.err


def test_a_policy_of_something_else_in_the_home_folder_is_no_obstacle(berth, tmp_path):
    assert "database URL" in check(berth, tmp_path, {"policy.json": '{"Version": "1"}'}).err


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("[placement]\nincomplete_consumer_user_id = pa$secret", r"conf:2: .*write \$\$"),
        ("[DEFAULT]\ndebug = true\n  policy_file = secret", "conf:3: .*remove the indent"),
        ("[a]\nb = c\n  [oslo_policy]\n  enforce_scope = true", "conf:4: .*remove the indent"),
        ("[oslo_policy]\npolicy_file = a\n  b = secret", "conf:3: .*remove the indent"),
        ("[oslo_policy]\npolicy_file = $state_path/a", r"conf:2: .*\$state_path.*in \[DEFAULT\]"),
        ("[DEFAULT]\nconfig_source = vault", "conf:2: config_source"),
    ],
)
def test_what_cannot_be_read_is_not_passed_over(berth, tmp_path, text, complaint):
    refused = check(berth, tmp_path, {"own/placement.conf": text})
    assert refused.code == 2 and re.search(complaint, refused.err) and "secret" not in refused.err


@pytest.mark.parametrize(
    "flags, complaint",
    [
        ("--tls-cert-file=@/absent", "cannot use the certificate"),
        ("--tls-cert-file=@/a.pem --tls-private-key-file=KEY", "cannot use the certificate"),
        ("--standard-trait=lower", "cannot be a standard name"),
        ("--standard-resource-class=CUSTOM_A", "cannot be a standard name"),
        ("--database=sqlite:///@/absent/db", "folder that exists"),
        ("--tls-cert-file=@/b.pem --tls-private-key-file=KEY", ""),
    ],
)
def test_check_finds_what_would_stop_serving(berth, tmp_path, flags, complaint):
    make_certificate(tmp_path, "a", "DNS:localhost")
    _, key = make_certificate(tmp_path, "b", "DNS:localhost")
    flags = flags.replace("KEY", str(key)).replace("@", str(tmp_path)).split()
    with socket.create_server(("127.0.0.1", 0)) as running:
        flags += ["--auth=noauth2", f"--listen=127.0.0.1:{running.getsockname()[1]}"]
        result = berth("placement", "serve", "--check", *flags, env={"HOME": str(tmp_path)})
    assert result.code == (2 if complaint else 0) and complaint in result.err


class Unit:
    """The systemd unit's commands, with `etc` as /etc and credentials as systemd makes them."""

    def __init__(self, folder):
        self.credentials = folder / "credentials"
        self.credentials.mkdir()
        text = (ROOT / "packaging/berth-placement.service.in").read_text()
        self.text = text.replace("/etc/", f"{folder}/etc/").replace("%d", str(self.credentials))
        for name, path in re.findall(r"^LoadCredential=(.*):(.*)", self.text, re.M):
            if os.path.isdir(path):
                for file in os.listdir(path):
                    shutil.copy(f"{path}/{file}", self.credentials / f"{name}_{file}")
            elif os.path.exists(path):
                shutil.copy(path, self.credentials / name)
            else:
                assert f"\nSetCredential={name}:" in self.text

    def flags(self, directive):
        line = re.search(rf"^{directive}\S*/berth placement serve (.*) \$\w+$", self.text, re.M)
        return line[1].split()


NOAUTH = "[api]\nauth_strategy = noauth2\n"


def test_the_unit_sees_the_folder_of_further_files(tmp_path):
    files = {"placement.conf": NOAUTH + naming("wrong"), "placement.conf.d/a.conf": naming("right")}
    write(tmp_path / "etc/berth", files)
    with BerthPlacement(BERTH, *Unit(tmp_path).flags("ExecStart=")):
        assert (tmp_path / "etc/berth/right").exists()


def test_the_unit_looks_for_a_policy_as_root_before_it_starts(berth, tmp_path):
    write(tmp_path / "etc/berth", {"placement.conf": NOAUTH + naming("untouched")})
    command = ["placement", "serve", *Unit(tmp_path).flags(r"ExecStartPre=\+")]
    assert berth(*command).code == 0 and not (tmp_path / "etc/berth/untouched").exists()
    write(tmp_path / "etc/berth", {"policy.yaml": POLICY})
    refused = berth(*command)
    assert refused.code == 2 and "placement:usages" in refused.err
