"""Servers on loopback: a scripted one for faults, and the real SDK's around any backbone."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from animatica import AnimaticaError, Progress
from animatica.formats.gltf import writer
from animatica.mmcp.capabilities import encode_model
from animatica.mmcp.reply import encode_notes
from animatica.mmcp.request import parse_request
from animatica.shots.builtin import BUILT_IN_MODEL, BuiltInEngine


class Scripted(ThreadingHTTPServer):
    """Answers as the built-in engine does, unless told otherwise.

    model   changes to what it advertises
    script  called with the handler and the body of each POST, in place of the usual answer
    delay   seconds to wait before answering a POST
    """

    daemon_threads = True

    def __init__(self, model=None, script=None, delay=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.model = encode_model(BUILT_IN_MODEL) | {"id": "scripted"} | (model or {})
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
            self.reply(200, glb_reply(body))

    def reply(self, status, content, **headers):
        """Send bytes or JSON. A header is named with underscores, and None leaves it out."""
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(data)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def glb_reply(body):
    """The built-in engine's reply to a request's body, as a GLB."""
    takes = builtin_takes(json.loads(body), Progress())
    samples = [
        {
            "num_frames": len(take),
            "foot_contacts": {k: v.tolist() for k, v in take.contacts.items()},
        }
        for take in takes
    ]
    motion = {"fps": takes[0].fps, "samples": samples, "notes": encode_notes(takes)}
    return writer.encode(takes, binary=True, extensions={"MMCP_motion": motion})


def builtin_takes(document, progress):
    """The built-in engine's takes for a request in the protocol's form."""
    (outcome,) = BuiltInEngine().generate([parse_request(document, BUILT_IN_MODEL)], progress)
    if isinstance(outcome, AnimaticaError):
        raise outcome
    return outcome


def dead_url():
    """The URL of a loopback port that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"http://127.0.0.1:{taken.getsockname()[1]}"


def sdk_server(backbone):
    """A context in which the SDK serves a backbone. Gives the URL."""
    from motionmcp import build_app

    return application_server(build_app(backbone))


@contextmanager
def application_server(application):
    """A context in which a thread serves an ASGI application. Gives the URL."""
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
