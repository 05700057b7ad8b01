"""A TCP relay on loopback to a real API server, which can play a proxy or hold a connection up."""

import contextlib
import select
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    """`greet(client)` deals with each new connection before its bytes are passed on."""

    daemon_threads = True

    def __init__(self, plane, greet=lambda client: None):
        super().__init__(("127.0.0.1", 0), Connection)
        self.plane = plane
        self.greet = greet
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.greet(self.request)
        with socket.create_connection(("127.0.0.1", self.server.plane.port)) as server:
            other = {server: self.request, self.request: server}
            with contextlib.suppress(OSError):
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[end].sendall(data)
