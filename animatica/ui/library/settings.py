"""The Library panel's fields that belong to no scene, as `WindowManager.animatica_ref_library`."""

from dataclasses import dataclass
from typing import Any

from bpy.types import Context, PropertyGroup

from ...motion import Clip
from ..typed_bpy import props, window_manager


@dataclass(frozen=True, eq=False)
class Example:
    """Motion that was sampled to search by, and what to call it."""

    clip: Clip
    name: str


example: Example | None = None  # while there is one, it is searched by instead of the text


def browser() -> "ANIMATICA_REF_Browser":
    """The search field and the like. A change pushes no undo step."""
    manager: Any = window_manager()
    return manager.animatica_ref_library


def search_by(new: Example | None) -> None:
    """Search by an example, or with None by the text again, from the first page of results."""
    global example
    example, browser().page = new, 1


def _search_by_text(_browser: PropertyGroup, _context: Context) -> None:
    search_by(None)


class ANIMATICA_REF_Browser(PropertyGroup):
    query: str = props.StringProperty(
        name="Search",
        description="Words for a motion, such as: turn left while walking. Or a clip's name",
        options={"TEXTEDIT_UPDATE", "SKIP_SAVE"},
        update=_search_by_text,
    )
    show_all: bool = props.BoolProperty(
        name="All Clips",
        description="List every clip while the search field is empty",
        update=_search_by_text,
    )
    page: int = props.IntProperty(default=1, min=1)  # of the results
    labels: str = props.StringProperty(
        name="Labels",
        description="A CSV or TSV with the columns file and description, for the next Add Folder",
        subtype="FILE_PATH",
    )
