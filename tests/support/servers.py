"""Servers on loopback: a scripted one for faults, and the real SDK's around any backbone."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from animatica import Progress
from animatica.mmcp import builtin


class Scripted(ThreadingHTTPServer):
    """Answers as the built-in engine does, unless told otherwise.

    model   changes to what it advertises
    script  called with the handler and the body of each POST, in place of the usual answer
    """

    daemon_threads = True

    def __init__(self, model=None, script=None, delay=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = builtin.model_spec() | {"id": "scripted"} | (model or {})
        self.script, self.delay = script, delay
        self.posts, self.requests, self.closing = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose here."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers))
        if self.path.endswith("/capabilities"):
            self.reply(200, {"protocol_version": "1.4", "models": [self.server.model]})
        else:
            self.server.script(self, None)

    do_DELETE = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.command, self.path, self.headers))
        self.server.posts.append(body)
        self.server.closing.wait(self.server.delay)
        if self.server.script:
            self.server.script(self, body)
        else:
            self.reply(200, answer(body))

    def reply(self, status, content, **headers):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(data)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def answer(body):
    return builtin.BuiltIn().generate(body, Progress())


def dead_url():
    """A port of ours that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"http://127.0.0.1:{taken.getsockname()[1]}"


def sdk_server(backbone):
    from motionmcp import build_app

    return application_server(build_app(backbone))


@contextmanager
def application_server(application):
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(application, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, kwargs={"sockets": [listener]}, daemon=True)
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.005)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(10)
