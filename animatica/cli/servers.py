"""The verbs that serve until they are stopped: `serve`, `review` and `mcp`."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ..tasks.batch import Result
from ..tasks.environment import require_extra
from ..tasks.verbs.review import ReviewOptions, review_files
from ..tasks.verbs.serve import ServeOptions, serve_engine
from .arguments import options_from
from .batches import announce_errors
from .console import Console


def serve(given: Namespace, console: Console) -> int:
    """Run the built-in engine as an MMCP server."""

    def announce(url: str, takes_video: bool) -> None:
        service = "MMCP with video" if takes_video else "MMCP"
        console.result({"url": url}, [f"Serving {service} at {url} (Ctrl+C stops it)"])

    with suppress(KeyboardInterrupt):
        serve_engine(options_from(given, ServeOptions), announce)
    return 0


def review(given: Namespace, console: Console) -> int:
    """Serve a delivery's review page on this machine: edits replay at once, and Approve writes."""

    def announce(ready: Result) -> None:
        places = f"Approved takes go to {ready['output']}, and decisions to {ready['review']}"
        console.result(ready, [places, f"Open {ready['url']} (Ctrl+C stops the server)"])

    options, errors = options_from(given, ReviewOptions), announce_errors(console)
    with suppress(KeyboardInterrupt):
        review_files(given.inputs, given.output, options, console.progress, errors, announce)
    return 0


def mcp(given: Namespace, _console: Console) -> int:
    """Offer the verbs as tools to an agent, over the Model Context Protocol on stdin and stdout."""
    require_extra("agents", "`animatica mcp`")
    from ..agents.server import serve as serve_tools

    with suppress(KeyboardInterrupt):
        serve_tools(given.folders or [Path()], given.server)
    return 0
