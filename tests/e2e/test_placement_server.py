"""Placement's port: strangers, and certificates that are renewed."""

import contextlib
import re
import resource
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from conftest import BERTH
from placement_calls import Api, announce_body, connect
from servers import BerthPlacement, make_certificate, wait_until


def peak_megabytes(service):
    status = Path(f"/proc/{service.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


@pytest.mark.parametrize("path, status", [("/resource_providers", b"401"), ("/", b"405")])
def test_a_strangers_body_is_refused_unread(path, status):
    with BerthPlacement(BERTH) as service, contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(announce_body(service, path=path)) for _ in range(30)]
        for stranger in strangers:
            with contextlib.suppress(OSError):
                stranger.sendall(b" " * 7_000_000)
        assert peak_megabytes(service) < 100
        with announce_body(service, path=path) as stranger:
            assert stranger.recv(12) == b"HTTP/1.1 " + status


def test_unfinished_headers_take_only_so_much():
    count = 4000
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < 2 * count:
        pytest.skip("too few files may be open")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with BerthPlacement(BERTH) as service, contextlib.ExitStack() as stack:
        known = Api(service.url)
        known.add_provider("before")
        for _ in range(count):
            with contextlib.suppress(ConnectionError):
                stack.enter_context(connect(service)).sendall(
                    b"GET / HTTP/1.1\r\nA: " + b"a" * 64000
                )
        Api(service.url).add_provider("newcomer")
        known.add_provider("on the same connection")
        assert peak_megabytes(service) < 200


def test_strangers_who_never_read_cannot_take_every_connection():
    with BerthPlacement(BERTH, "--max-connections=8", "-q") as service:
        known = Api(service.url)
        known.add_provider("before")
        with contextlib.ExitStack() as stack:
            for _ in range(12):
                stranger = stack.enter_context(connect(service))
                stranger.settimeout(0.2)
                # Until the server stops reading, or has long since stopped answering.
                with contextlib.suppress(OSError):
                    for _ in range(300):
                        stranger.sendall(b"GET /metrics HTTP/1.1\r\n\r\n" * 1000)
            Api(service.url).add_provider("newcomer")
            known.add_provider("on the same connection")


def test_a_renewed_certificate_is_served_and_a_bad_one_is_not(tmp_path):
    served = make_certificate(tmp_path, "served", "IP:127.0.0.1")
    certificate, key = (file.read_text() for file in make_certificate(tmp_path, "new", "DNS:new"))
    flags = ["--tls-cert-file", served[0], "--tls-private-key-file", served[1]]
    with BerthPlacement(BERTH, *flags) as service:

        def current():
            return ssl.get_server_certificate(("127.0.0.1", urlsplit(service.url).port))

        old = current()
        for file, text in ((0, certificate[:200]), (0, certificate), (1, ""), (1, key[:100])):
            before = len(service.log)
            (tmp_path / "next").write_text(text)
            (tmp_path / "next").replace(served[file])
            wait_until(lambda at=before: "keeping the one from before" in service.log[at:])
            assert current() == old
        served[1].write_text(key)
        wait_until(lambda: current() == certificate)
