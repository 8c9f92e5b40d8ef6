"""The Library panel, and its Search and Sources sub-panels."""

from math import ceil

from bpy.types import Context, Operator, UILayout

from ...blender.access import may_go_online
from ...blender.scene.credits import credit_notes
from ...blender.scene.preview import has_preview
from ...files import size_text
from ...library.downloads import STARTER, TEXT_MODEL, Pack
from ...library.store import Store
from ...tasks.library.interface import Match
from ...words import count, valid_text
from .. import drawing, jobs
from ..drawing import button, error_label, wrapped_label
from ..lookup import chosen_armature, scene_armatures, settings_of, waiting_take
from ..reference.send import SENTENCE_PANEL
from ..typed_bpy import Status, props, user_preferences
from . import clips, indexing, queries, settings
from .sentences import draw_clauses

_PAGE_SIZE = 4  # results, so that the panels below stay within reach


def _has_clips() -> bool:
    queries.contents.ask(None)
    contents = queries.contents.result
    return bool(contents and contents.clips)


class ANIMATICA_REF_PT_library(drawing.SidebarPanel):
    bl_label = "Library"

    def draw(self, context: Context) -> None:
        layout, answer = self.layout, queries.contents.ask(None)
        if call := indexing.running():
            drawing.progress_bar(layout, call.progress, call.started, "cancel_indexing")
        if answer is None:
            layout.label(text="Reading the library…")
        elif answer.error:
            error_label(layout, context, answer.error)
        elif _has_clips() or call:
            _draw_sentence(layout, context)
        else:
            _draw_empty_library(layout, context)
        if report := indexing.last_report():
            drawing.report_box(layout, context, report)


def _draw_empty_library(layout: UILayout, context: Context) -> None:
    """Add the two ways to get clips."""
    text = "The library is empty. With clips in it, you can search them and animate by sentence."
    wrapped_label(layout, context, text)
    _draw_download(layout, STARTER, scale=1.5)
    _draw_online_access(layout, context)
    _draw_add_folder(layout)


def _draw_download(layout: UILayout, pack: Pack, scale: float = 1.0) -> None:
    """Add the button that downloads a pack, and one that takes it from a folder."""
    row, is_model = layout.row(align=True), pack is TEXT_MODEL
    row.scale_y = scale
    name = "Text Model" if is_model else "Starter Set"
    operator = "get_text_model" if is_model else "get_starter_set"
    button(row, operator, f"Get {name} ({size_text(pack.size)})", "IMPORT")
    button(row, "get_from_folder", "", "FILE_FOLDER", is_model=is_model)


def _draw_online_access(layout: UILayout, context: Context) -> None:
    """While Blender may not go online, say so, and add its own switch for that."""
    if not may_go_online():
        box = layout.box()
        wrapped_label(box, context, "A download needs online access.", "INTERNET_OFFLINE")
        box.prop(user_preferences().system, "use_online_access", text="Allow Online Access")


def _draw_add_folder(layout: UILayout) -> None:
    column = layout.column(align=True)
    button(column, "add_library_folder", "Add Folder…", "NEWFOLDER")
    column.prop(settings.browser(), "labels", text="", placeholder="Table of labels (optional)")


def _draw_sentence(layout: UILayout, context: Context) -> None:
    """Add the sentence with its clauses, and the button for the next step towards a take."""
    armature, fields = chosen_armature(context), layout.column()
    fields.enabled = jobs.current is None
    fields.prop(settings_of(context), "sentence", text="", placeholder="What the character does")
    if indexing.running():
        _draw_remark(layout, context, "The library is being updated, so some clips may be missing.")
    elif _has_clips():
        draw_clauses(fields, context, settings_of(context).sentence, in_segment=False)
    if armature:
        drawing.main_button(layout, SENTENCE_PANEL, "animatica_ref.make_take", "PLAY")
        if (waiting := waiting_take(context, armature)) and waiting.from_sentence:
            drawing.take_buttons(layout, context, waiting)
        if credit_notes(armature):
            button(layout, "copy_credit", icon="COPYDOWN")
    elif scene_armatures():
        wrapped_label(layout, context, "Select the armature that is to perform it.", "INFO")
    else:
        wrapped_label(layout, context, "Import a character to perform it, or try ours.")
        drawing.main_button(layout, "example", "animatica_ref.add_example", "OUTLINER_OB_ARMATURE")
    drawing.last_report(layout, context, SENTENCE_PANEL)


def _draw_remark(layout: UILayout, context: Context, text: str) -> None:
    """Add wrapped text in grey."""
    column = layout.column()
    column.active = False
    wrapped_label(column, context, text)


class _LibrarySubPanel(drawing.SidebarPanel):
    """A sub-panel that is shown once the library has clips."""

    bl_parent_id = "ANIMATICA_REF_PT_library"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return _has_clips()


class ANIMATICA_REF_PT_library_search(_LibrarySubPanel):
    bl_label = "Search"

    def draw(self, context: Context) -> None:
        layout, row = self.layout, self.layout.row(align=True)
        if example := settings.example:
            row.label(text=f"Like {example.name}", icon="ARMATURE_DATA", translate=False)
            button(row, "clear_example", "", "X")
        else:
            row.prop(
                settings.browser(), "query", text="", icon="VIEWZOOM", placeholder="Find clips"
            )
            row.prop(settings.browser(), "show_all", text="", icon="LINENUMBERS_OFF")
        button(row, "search_by_example", "", "ARMATURE_DATA")
        _draw_results(layout, context)
        # These come last, so that the results do not move from under the pointer.
        if jobs.current and jobs.panel == clips.PANEL:
            drawing.progress_bar(layout, jobs.current.progress, jobs.current.started)
        elif _previewed(context):
            _draw_preview(layout.box(), context)
        drawing.last_report(layout, context, clips.PANEL)


def _previewed(context: Context) -> Match | None:
    """The match that a rig is previewing now."""
    return clips.previewed if has_preview() else None


def _draw_preview(layout: UILayout, context: Context) -> None:
    """Add the name and the credit of the clip that is previewed, and what can be done with it."""
    assert clips.previewed
    wrapped_label(layout, context, f"Previewing {clips.previewed.name}", "HIDE_OFF")
    column, arguments = layout.column(align=True), clips.clip_arguments(clips.previewed)
    button(column, "use_as_reference", icon="ACTION", **arguments)
    button(column, "add_as_segment", icon="SEQUENCE", **arguments)
    button(column, "end_preview", icon="X")
    if clips.previewed.credit:
        _draw_remark(layout, context, clips.previewed.credit)


def _draw_results(layout: UILayout, context: Context) -> None:
    """Add a page of the search's results. Those of an earlier search are grey until it ends."""
    answer, column = queries.search_results(), layout.column()
    column.active = not queries.search.is_busy
    if queries.search.is_busy and (answer is None or settings.example):
        column.label(text="Searching…")
    elif answer and answer.error:
        error_label(column, context, answer.error)
    elif answer and answer.result:
        drawing.note_labels(column, context, answer.result.notes)
        matches, previewed = answer.result.matches, _previewed(context)
        pages = ceil(len(matches) / _PAGE_SIZE)
        page = min(settings.browser().page, pages)
        for match in matches[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]:
            _draw_match(column.box().column(align=True), context, match, previewed)
        if pages > 1:
            row, following = column.row(align=True), page % pages + 1
            button(row, "show_page", "", "TRIA_LEFT", page=page - 1 or pages)
            button(row, "show_page", f"Page {page} of {pages}", page=following)
            button(row, "show_page", "", "TRIA_RIGHT", page=following)
        elif not matches:
            column.label(text="No clip matches")


def _draw_match(layout: UILayout, context: Context, match: Match, previewed: Match | None) -> None:
    """Add a result's name, which previews it, its label, its length and source, and its buttons."""
    arguments = clips.clip_arguments(match)
    if previewed and clips.clip_arguments(previewed) == arguments:
        button(layout, "end_preview", match.name, "PAUSE", depress=True)
    else:
        button(layout, "preview_clip", match.name, "PLAY", **arguments)
    layout.separator(factor=0.5)
    wrapped_label(layout, context, clips.label_text(match))
    row = layout.row(align=True)
    facts = row.row()
    facts.active = False
    facts.label(text=f"{match.seconds:.1f} s, {clips.source_name(match)}", translate=False)
    button(row, "use_as_reference", "", "ACTION", **arguments)
    button(row, "add_as_segment", "", "SEQUENCE", **arguments)
    button(row, "label_clip", "", "GREASEPENCIL", clip=match.name)


class ANIMATICA_REF_OT_show_page(Operator):
    """Show other results"""

    bl_idname = "animatica_ref.show_page"
    bl_label = "Show Page"
    bl_options = {"INTERNAL"}

    page: int = props.IntProperty(name="Page", description="The page of results, from 1", min=1)

    def execute(self, context: Context) -> Status:
        settings.browser().page = self.page
        return {"FINISHED"}


class ANIMATICA_REF_PT_library_sources(_LibrarySubPanel):
    bl_label = "Sources"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, contents = self.layout, queries.contents.result
        if contents is None:
            return
        column = layout.column(align=True)
        if contents.starter_clips:
            row = _source_row(column, "Starter set", contents.starter_clips)
            button(row, "get_starter_set", "", "FILE_REFRESH")
            button(row, "remove_library_folder", "", "X", directory=str(Store().starter_folder))
        for folder, number in contents.folders.items():
            row = _source_row(column, contents.short_name(folder), number)
            directory = valid_text(str(folder))
            button(row, "add_library_folder", "", "FILE_REFRESH", directory=directory)
            button(row, "remove_library_folder", "", "X", directory=directory)
        _draw_add_folder(layout)
        if not contents.starter_clips:
            _draw_download(layout, STARTER)
        if contents.has_model:
            layout.label(text="The text model is in use", icon="CHECKMARK")
        else:
            _draw_download(layout, TEXT_MODEL)
        if not (contents.starter_clips and contents.has_model):
            _draw_online_access(layout, context)


def _source_row(layout: UILayout, name: str, clip_count: int) -> UILayout:
    """Add a row with a folder's name and its number of clips, and return it for its buttons."""
    row = layout.row(align=True)
    row.label(text=f"{valid_text(name)}, {count(clip_count, 'clip')}", translate=False)
    return row
