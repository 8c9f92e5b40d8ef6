"""Serves the tools over standard input and output, with the official `mcp` SDK."""

import base64
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio
import jsonschema
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from .. import __version__
from ..confinement import confine_to
from ..errors import AnimaticaError, UsageError, one_line
from ..files import real_path, recording_inputs
from ..notes import with_note_details
from ..progress import Progress
from ..tasks.worker import Worker
from ..video.tracking import model_files
from ..words import valid_text
from .repair_tools import repair_tools
from .tool import Answer, Tool
from .verb_tools import verb_tools

_PROGRESS_INTERVAL = 1.0  # seconds
_INSTRUCTIONS = """\
Checks, repairs, converts, retargets and generates character animation.
Paths must be within these folders, and relative ones start from the first: {folders}
To repair a take: `check` it, and read any `review_notes`. Try `clean`. For what that leaves, get \
the assignments from `plan`, give your steps to `repair`, then `look` at the result and compare \
its figures. Keep a performance: change as few joints and frames as will do.
Lengths are in metres with Y up, except in figures, whose units `check` describes. Frames count \
from 0, and a range includes its last frame, except in `note_details`. A flag that a note names, \
such as --source-fps, is the parameter source_fps. In a batch, the status "written" means done, \
and "failed" means an error, not a verdict."""


def serve(folders: Sequence[Path], engine_url: str | None) -> None:
    """Serve until the client closes the connection. Files outside the `folders` are refused."""
    for folder in folders:
        if not folder.is_dir():
            raise AnimaticaError(f"{folder}: no such folder")
    roots, pose_model = list(map(real_path, folders)), model_files.find()
    server = _server([*verb_tools(engine_url), *repair_tools()], roots)

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    with tempfile.TemporaryDirectory() as scratch:
        # Our own temporary files must be readable, but the system's whole folder of them must not.
        tempfile.tempdir = os.environ["TMPDIR"] = scratch
        confine_to([*roots, Path(scratch), *filter(None, [pose_model])])
        Worker.shared_processes = {}  # so that Blender starts only once
        os.chdir(roots[0])
        anyio.run(run)


def _server(tools: Sequence[Tool], roots: Sequence[Path]) -> Server[Any]:
    by_name = {tool.name: tool for tool in tools}

    async def list_tools(_context: Any, _parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_described, tools)))

    async def call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        def work(progress: Progress) -> types.CallToolResult:
            try:
                if call.name not in by_name:
                    raise UsageError(f"there is no tool {call.name!r}")
                return _result(_checked_call(by_name[call.name], call.arguments or {}, progress))
            except Exception as error:  # the agent gets the cause, and the server goes on
                return _result(Answer({"error": one_line(error)}), is_error=True)

        return await _in_thread(work, context.session)

    folders = ", ".join(valid_text(str(root)) for root in roots)
    return Server(
        "animatica",
        version=__version__,
        instructions=_INSTRUCTIONS.format(folders=folders),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.is_read_only, open_world_hint=False)
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


def _checked_call(tool: Tool, arguments: dict[str, Any], progress: Progress) -> Answer:
    """Call the tool with the arguments that are not null, if those fit its schema."""
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        jsonschema.validate(given, tool.schema)
    except jsonschema.ValidationError as error:
        where = error.json_path.removeprefix("$").removeprefix(".") or tool.name
        raise UsageError(f"{where}: {error.message[:300]}") from None
    with recording_inputs():
        return tool.call(given, progress)


async def _in_thread(work: Any, session: Any) -> types.CallToolResult:
    """Run `work(progress)` on a thread. The client gets its progress, and can cancel it."""
    progress = Progress()

    async def report() -> None:
        reported = 0.0
        while True:
            await anyio.sleep(_PROGRESS_INTERVAL)
            if progress.fraction > reported:  # the protocol's progress may only grow
                reported = progress.fraction
                await session.report_progress(reported, 1.0, valid_text(progress.label))

    try:
        async with anyio.create_task_group() as group:
            group.start_soon(report)
            result = await anyio.to_thread.run_sync(work, progress, abandon_on_cancel=True)
            group.cancel_scope.cancel()
    finally:
        progress.cancel()
    return result


def _result(answer: Answer, is_error: bool = False) -> types.CallToolResult:
    """The document as structured content, and as text for clients that read only that."""
    text = valid_text(json.dumps(with_note_details(answer.document), ensure_ascii=False))
    document = json.loads(text, parse_float=lambda number: float(f"{float(number):.6g}"))
    text = json.dumps(
        document, ensure_ascii=False
    )  # with fewer digits, to spare the agent's context
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    if answer.picture:
        data = base64.b64encode(answer.picture).decode()
        content.append(types.ImageContent(data=data, mime_type="image/png"))
    return types.CallToolResult(content=content, structured_content=document, is_error=is_error)
