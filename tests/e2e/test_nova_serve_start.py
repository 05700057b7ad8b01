"""What `berth nova serve` reads at its start, without a cloud."""

import pytest
from conftest import run_berth

SERVICE = """
[DEFAULT]
transport_url = rabbit://nova:secret@127.0.0.1:1/
[api_database]
connection = mysql+pymysql://nova:secret@127.0.0.1:1/nova_api
[placement]
auth_type = admin_token
token = secret
endpoint_override = http://127.0.0.1:1
"""


def filters(name):
    return f"[filter_scheduler]\nenabled_filters = {name}\n"


@pytest.mark.parametrize(
    ("other", "names_its_file", "wins"),
    [
        ("nova.conf.d/a.conf", False, True),
        ("nova.conf.d/a.conf", True, False),
        ("nova-scheduler.conf", False, True),
        ("nova-api.conf", False, False),
    ],
)
def test_files_win_as_for_nova_scheduler(tmp_path, other, names_its_file, wins):
    folder = tmp_path / ".nova"
    (folder / "nova.conf.d").mkdir(parents=True)
    (folder / "nova.conf").write_text(SERVICE + filters("ComputeFilter"))
    (folder / other).write_text(filters("Bogus"))
    flags = ["--config-file", folder / "nova.conf"] if names_its_file else []
    result = run_berth("nova", "serve", "--check", *flags, env={"HOME": str(tmp_path)})
    assert (result.code, "Bogus" in result.err) == (2 if wins else 0, wins), result.err
