"""What an action records of the library clips that it was made from, and of whom to credit."""

from collections.abc import Iterable

from bpy.types import Action, Object

from ...notes import Note, info
from .playback import live_strips
from .preview import own_action

# Both are text on an action, with one note a line.
SOURCES_PROPERTY = "animatica_sources"
CREDIT_PROPERTY = "animatica_credit"


def store_sources(action: Action, notes: Iterable[Note]) -> None:
    """Store a take's notes on its source clips, and add its credits to those of its new action.

    That action is a copy of an older one, whose motion it keeps outside the take's frames.
    """
    notes = list(notes)
    sources = [note for note in notes if note.code == "source_clip"]
    credits = [*_lines(action, CREDIT_PROPERTY), *(n for n in notes if n.code == "credit")]
    for name, lines in ((SOURCES_PROPERTY, sources), (CREDIT_PROPERTY, credits)):
        if lines:
            action[name] = "\n".join(dict.fromkeys(lines))
        elif action.get(name):
            del action[name]


def source_notes(action: Action) -> list[Note]:
    """The notes on its source clips that are stored on an action."""
    return [info("source_clip", line) for line in _lines(action, SOURCES_PROPERTY)]


def credit_notes(armature: Object) -> list[Note]:
    """A note for each credit of the action and NLA strips that a rig plays, preview aside."""
    actions = [own_action(armature), *(strip.action for strip in live_strips(armature))]
    lines = (line for action in filter(None, actions) for line in _lines(action, CREDIT_PROPERTY))
    return [info("credit", line) for line in dict.fromkeys(lines)]


def _lines(action: Action, name: str) -> list[str]:
    return str(action.get(name, "")).splitlines()
