"""A plain file server on loopback, which notes every connection and request that it gets."""

import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).parents[2] / "site"
#: The site must work under any path, as it does on a course's web server.
PREFIX = "/courses/autumn/"


class Handler(SimpleHTTPRequestHandler):
    def setup(self):
        self.server.connections += 1
        super().setup()

    def translate_path(self, path):
        self.server.requests.append(path)
        self.directory = SITE
        inside = path.removeprefix(PREFIX) if path.startswith(PREFIX) else "outside-the-site"
        return super().translate_path(inside)

    def log_message(self, *_):
        pass


@contextmanager
def hosted():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.connections, server.requests = 0, []
        server.address = f"http://127.0.0.1:{server.server_port}{PREFIX}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
