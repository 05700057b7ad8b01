"""An HTTP front for a Placement service, at which a test can hold up claims."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from reference_placement import LOOPBACK, Client


class PlacementGate(ThreadingHTTPServer):
    """`before()` runs before a claim is passed on, and `after()` before its answer is."""

    daemon_threads = True

    def __init__(self, upstream):
        super().__init__((LOOPBACK, 0), Passage)
        self.upstream = upstream
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.claims = []
        self.before = self.after = lambda: None
        self.claimed, self.opened = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.opened.set()
        self.shutdown()
        self.server_close()

    def hold_answers(self):
        """A claim is written and sets `claimed`, but its answer waits for `opened`."""
        self.after = lambda: (self.claimed.set(), self.opened.wait())

    def gather(self, racers):
        """The next so many claims all wait for each other, so that they truly race."""
        barrier, places = threading.Barrier(racers, timeout=60), threading.Semaphore(racers)
        self.before = lambda: places.acquire(blocking=False) and barrier.wait()


class Passage(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        version = self.headers["OpenStack-API-Version"].split()[1]
        is_claim = self.command == "POST"
        if is_claim:
            self.server.claims.append(body)
            self.server.before()
        with contextlib.closing(Client(self.server.upstream)) as upstream:
            reply = upstream.call(self.command, self.path, body, version)
        if is_claim:
            self.server.after()
        with contextlib.suppress(OSError):
            self.send_response(reply.status)
            self.send_header("Content-Length", str(len(reply.raw)))
            self.end_headers()
            self.wfile.write(reply.raw)

    do_GET = do_POST = relay

    def log_message(self, *_):
        pass
