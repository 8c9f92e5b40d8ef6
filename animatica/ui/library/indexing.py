"""The operators that download, index and remove clips, one at a time and in the background."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, Event, Operator

from ...blender.access import executable
from ...errors import AnimaticaError, Cancelled
from ...failures import Failures
from ...library.downloads import STARTER, TEXT_MODEL, Pack
from ...library.store import Store
from ...progress import Progress
from ...tasks.batch import BatchOptions, Result
from ...tasks.generating import require_online_access
from ...tasks.library.interface import Library
from ...tasks.library.packs import install_pack
from ...words import count
from .. import jobs
from ..background import BackgroundCall
from ..jobs import Report
from ..typed_bpy import Status, props, window_manager
from .settings import browser

latest: BackgroundCall[Report] | None = None  # what is running, or else what ran last


def running() -> BackgroundCall[Report] | None:
    """The download, indexing or removal that is under way, if there is one."""
    return latest if latest and not latest.is_done else None


def last_report() -> Report | None:
    """How the last download, indexing or removal ended. None once other work has begun."""
    if latest is None or not latest.is_done or latest.ended < jobs.last_started:
        return None
    if isinstance(latest.error, Cancelled):
        return Report("Cancelled. What was finished is kept, and the next try goes on from there")
    return Report.of_errors([latest.error]) if latest.error else latest.result


def start(work: Callable[[Progress], Report]) -> BackgroundCall[Report]:
    """Begin work that changes the library."""
    global latest
    executable()  # is remembered, so that the thread's workers need not ask Blender for it
    latest = BackgroundCall(work)
    return latest


def _run(operator: Operator, work: Callable[[Progress], Report]) -> Status:
    """Begin an operator's work. With no window, wait for its end and report it."""
    call = start(work)
    if not bpy.app.background:
        return {"FINISHED"}
    call.wait()
    report = last_report()
    assert report
    if report.failed:
        operator.report({"ERROR"}, report.headline)
        return {"CANCELLED"}
    operator.report({"WARNING" if report.warns else "INFO"}, report.headline)
    return {"FINISHED"}


def get_pack(pack: Pack, source: str, progress: Progress) -> Report:
    """Download a pack, or copy it from a folder. The caller has checked online access."""
    result = install_pack(Store(), pack.name, source, BatchOptions(), progress, may_go_online=True)
    return _indexing_report(result) if pack is STARTER else Report("The text model is in use")


def _add_folder(folder: Path, labels: Path | None, progress: Progress) -> Report:
    return _indexing_report(Library().add(folder, labels=labels, progress=progress))


def _remove_folder(folder: Path, _progress: Progress) -> Report:
    return Report(f"Removed {count(Library().remove(folder), 'clip')}. No file was deleted")


def _indexing_report(result: Result) -> Report:
    """The report of what `Library.add` returned, with a miss for each file or take that failed."""
    others = [f"{result[key]} {key}" for key in ("unchanged", "removed", "failed") if result[key]]
    done = ", ".join([f"Indexed {count(result['indexed'], 'file')}", *others])
    headline = f"{done}. The library has {count(result['clips'], 'clip')}"
    failures = Failures(map(AnimaticaError, result["errors"]))
    return Report.of_batch(headline, failures, result["notes"])


def _path_of(text: str) -> Path:
    return Path(bpy.path.abspath(text))


def _directory_property(description: str) -> Any:
    return props.StringProperty(
        name="Folder", description=description, subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"}
    )


def _source_property() -> Any:
    return props.StringProperty(
        name="From",
        description="A folder or a mirror's URL that is laid out as the download is",
        options={"HIDDEN", "SKIP_SAVE"},
    )


class _IndexingOperator(Operator):
    """An operator that changes the library, and so is greyed out while another one does."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        if running():
            cls.poll_message_set("Wait for the library's download or indexing, or cancel it")
        return not running()

    def fetch(self, pack: Pack, source: str) -> Status:
        """Begin to get a pack from a folder or a URL, or with no `source` from its own host."""
        if source and "://" not in source:
            return _run(self, partial(get_pack, pack, str(_path_of(source))))
        try:
            require_online_access(source or pack.host)
        except AnimaticaError as error:
            self.report({"ERROR"}, Report.of_errors([error]).headline)
            return {"CANCELLED"}
        return _run(self, partial(get_pack, pack, source))


class ANIMATICA_REF_OT_get_starter_set(_IndexingOperator):
    """Download free clips by ACCAD, Quaternius and Mesh2Motion from GitHub, and index them"""

    bl_idname = "animatica_ref.get_starter_set"
    bl_label = "Get Starter Set"

    source: str = _source_property()

    def execute(self, context: Context) -> Status:
        return self.fetch(STARTER, self.source)


class ANIMATICA_REF_OT_get_text_model(_IndexingOperator):
    """Download all-MiniLM-L6-v2 from Hugging Face, so that a search finds words of like meaning"""

    bl_idname = "animatica_ref.get_text_model"
    bl_label = "Get Text Model"

    source: str = _source_property()

    def execute(self, context: Context) -> Status:
        return self.fetch(TEXT_MODEL, self.source)


class ANIMATICA_REF_OT_get_from_folder(_IndexingOperator):
    """Take it from a folder that is laid out as the download is, without going online"""

    bl_idname = "animatica_ref.get_from_folder"
    bl_label = "Get from Folder"
    bl_options = {"INTERNAL"}

    directory: str = _directory_property("The folder that holds the files")
    is_model: bool = props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Status:
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        return self.fetch(TEXT_MODEL if self.is_model else STARTER, self.directory or ".")


class ANIMATICA_REF_OT_add_library_folder(_IndexingOperator):
    """Index a folder's motion files, at any depth, as far as they changed. They are only read"""

    bl_idname = "animatica_ref.add_library_folder"
    bl_label = "Add Folder"

    directory: str = _directory_property("The folder to index")
    labels: str = props.StringProperty(options={"HIDDEN", "SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return f"{cls.__doc__}\n{properties.directory}".strip()

    def invoke(self, context: Context, event: Event) -> Status:
        if self.directory:
            return self.execute(context)
        self.labels = self.labels or browser().labels
        window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        if not self.directory:
            self.report({"ERROR"}, "Choose a folder")
            return {"CANCELLED"}
        labels = _path_of(self.labels) if self.labels else None
        return _run(self, partial(_add_folder, _path_of(self.directory), labels))


class ANIMATICA_REF_OT_remove_library_folder(_IndexingOperator):
    """Take this folder's clips out of the library. Its files and your labels stay"""

    bl_idname = "animatica_ref.remove_library_folder"
    bl_label = "Remove from Library"

    directory: str = _directory_property("The folder whose clips are removed")

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return f"{cls.__doc__}\n{properties.directory}".strip()

    def invoke(self, context: Context, event: Event) -> Status:
        return window_manager().invoke_confirm(self, event)

    def execute(self, context: Context) -> Status:
        if not self.directory:
            self.report({"ERROR"}, "Choose a folder")
            return {"CANCELLED"}
        return _run(self, partial(_remove_folder, _path_of(self.directory)))


class ANIMATICA_REF_OT_cancel_indexing(Operator):
    """Stop downloading or indexing. The files that are finished stay in the library"""

    bl_idname = "animatica_ref.cancel_indexing"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return running() is not None

    def execute(self, context: Context) -> Status:
        if call := running():
            call.progress.cancel()
        return {"FINISHED"}
