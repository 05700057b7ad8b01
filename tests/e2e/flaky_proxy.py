"""A plain HTTP front for a real API server, through which a test can lose or delay calls."""

import contextlib
import http.client
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FlakyProxy(ThreadingHTTPServer):
    """`intercept(call)` may answer in the server's place, with a status and any `call.answer`."""

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), Call)
        self.plane = plane
        self.tls = ssl.create_default_context(cafile=plane.ca_file)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.intercept = lambda call: None
        self.watches = []
        # While it is cleared, the watches of device claims hold their events back.
        self.claim_news = threading.Event()
        self.claim_news.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.claim_news.set()
        self.shutdown()
        self.server_close()

    def freeze_pod_watches(self):
        """Those that are open say no more. The next event after a cut() ends them."""
        for watch in self.watches:
            watch.frozen = True

    def cut(self):
        for watch in self.watches:
            watch.is_cut = True


class Call(BaseHTTPRequestHandler):
    frozen = is_cut = False
    answer = b""

    def forward(self):
        plane = self.server.plane
        upstream = http.client.HTTPSConnection("127.0.0.1", plane.port, context=self.server.tls)
        headers = {
            "Authorization": f"Bearer {plane.token}",
            "Accept": self.headers.get("Accept", ""),
            "Content-Type": self.headers.get("Content-Type", ""),
        }
        upstream.request(self.command, self.path, self.body, headers)
        return upstream.getresponse()

    def relay(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with contextlib.suppress(OSError, http.client.HTTPException):
            if status := self.server.intercept(self):
                self.send_response(status)
                self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(self.answer)
                return
            if self.is_pod_watch():
                self.server.watches.append(self)
            with self.forward() as reply:
                self.send_response(reply.status)
                self.end_headers()
                while (piece := reply.read1()) and not self.is_cut:
                    if "/resourceclaims?watch=" in self.path:
                        self.server.claim_news.wait()
                    if not self.frozen:
                        self.wfile.write(piece)

    def is_pod_watch(self):
        return self.path.startswith("/api/v1/pods?watch=")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass
