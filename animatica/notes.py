"""Notes: what a job guessed, dropped, approximated or missed, for people and for programs.

A note reads as a sentence and also carries its facts as fields, so no code has to parse its words.
Make one with `info`, `warning` or `miss`:

    miss("pin_missed", f"{name!r} is {gap:.2f} m from its pin on {FRAMES}",
         joints=[name], frames=[12], figures={"distance_m": gap})
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any, Literal, TypedDict, Unpack

from .words import stretches

Level = Literal["miss", "warning", "info"]
LEVELS: tuple[Level, ...] = ("miss", "warning", "info")  # the most serious first

# Placeholders for the parts of a sentence that depend on where the note is shown. They are
# private-use characters, so that no joint's or file's name is mistaken for one.
FRAMES = "\ue000"  # becomes "frame 12" or "frames 3 to 9, 20"
OPTIONS = "\ue001"  # becomes "--units or --up" in a terminal, and the settings' labels in the panel


class Facts(TypedDict, total=False):
    """The optional fields of a `Note`. A frame is a number, or a (start, stop) pair for a run."""

    joints: Iterable[str]
    frames: Iterable[int | tuple[int, int]]
    figures: Mapping[str, float]
    options: Iterable[str]


class Note(str):
    """A sentence for the user, with its facts as fields.

    code      the kind of note, such as "pin_missed". It stays the same when the wording changes
    level     "miss": something that was asked for is not met. "warning": the result may be wrong,
              or something was lost. "info": a decision that the user may want to know of
    joints    the names of the joints that it is about
    frames    the runs of frames that it is about, each as (start, stop), with stop excluded
    figures   its measurements by name. A name ends in its unit, if any: "distance_m"
    options   the options that overrule or cure it, by their Python names, such as "source_fps"
    template  the sentence with its `FRAMES` and `OPTIONS` placeholders still in it
    """

    code: str
    level: Level
    joints: tuple[str, ...]
    frames: tuple[tuple[int, int], ...]
    figures: dict[str, float]
    options: tuple[str, ...]
    template: str

    def __new__(
        cls, template: str, code: str = "other", level: Level = "warning", **facts: Unpack[Facts]
    ) -> Note:
        frames = tuple(map(_as_run, facts.get("frames", ())))
        options = tuple(facts.get("options", ()))
        note = super().__new__(cls, _sentence(template, frames, map(_flag, options)))
        note.template, note.code, note.level = str(template), code, level
        note.frames, note.options = frames, options
        note.joints = tuple(facts.get("joints", ()))
        note.figures = {
            name: int(value) if isinstance(value, Integral) else float(value)
            for name, value in facts.get("figures", {}).items()
        }
        return note

    def about(self, subject: str) -> Note:
        """The note with the name of a file, take or rig in front: "walk: ..."."""
        return self._replace(template=f"{subject}: {self.template}")

    def shifted(self, frames: int) -> Note:
        """The note for the same motion when it starts that many frames later."""
        return self._replace(frames=[(a + frames, b + frames) for a, b in self.frames])

    def with_option_labels(self, label: Callable[[str], str]) -> str:
        """The sentence with each option called `label(option)`, in place of its command flag."""
        return _sentence(self.template, self.frames, map(label, self.options))

    def as_json(self) -> dict[str, Any]:
        """The sentence and the fields as plain data, as `--json` prints them."""
        fields = {name: value for name, value in vars(self).items() if name != "template"}
        return {"message": str(self), **fields}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Note:
        """The note that `as_json` gave these fields for."""
        return cls(fields["message"], **{k: v for k, v in fields.items() if k != "message"})

    def _replace(self, **changes: Any) -> Note:
        return Note(**vars(self) | changes)


def info(code: str, template: str, **facts: Unpack[Facts]) -> Note:
    """A note on a decision that the user may want to know of. The result is as asked."""
    return Note(template, code, "info", **facts)


def warning(code: str, template: str, **facts: Unpack[Facts]) -> Note:
    """A note that the result may be wrong, or that something of the input was lost."""
    return Note(template, code, "warning", **facts)


def miss(code: str, template: str, **facts: Unpack[Facts]) -> Note:
    """A note that the result does not meet something that the user asked for."""
    return Note(template, code, "miss", **facts)


def distinct(notes: Iterable[str]) -> tuple[Note, ...]:
    """The notes in order, each once. A plain string becomes a warning with the code "other"."""
    return tuple(note if isinstance(note, Note) else Note(note) for note in dict.fromkeys(notes))


def notes_by_take(takes: Mapping[str, Iterable[Note]]) -> tuple[Note, ...]:
    """The notes of several takes: those that all share once, then the rest under a take's name."""
    own = {name: distinct(notes) for name, notes in takes.items()}
    shared = [n for n in next(iter(own.values()), ()) if all(n in each for each in own.values())]
    rest = (note.about(name) for name, notes in own.items() for note in notes if note not in shared)
    return (*shared, *rest)


def with_note_details(document: Mapping[str, Any]) -> dict[str, Any]:
    """The document with each note's fields as "note_details" beside "notes", in "results" too."""
    detailed = dict(document)
    if "notes" in document:
        notes = distinct(document["notes"])
        detailed |= {"notes": notes, "note_details": [note.as_json() for note in notes]}
    if "results" in document:
        detailed["results"] = [with_note_details(result) for result in document["results"]]
    return detailed


def most_serious_first(notes: Iterable[Note]) -> list[Note]:
    """Misses, then warnings, then the rest, each group in its original order."""
    return sorted(notes, key=lambda note: LEVELS.index(note.level))


def _as_run(frames: int | tuple[int, int]) -> tuple[int, int]:
    start, stop = frames if isinstance(frames, tuple | list) else (frames, frames + 1)
    return int(start), int(stop)


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _sentence(template: str, frames: tuple[tuple[int, int], ...], options: Iterable[str]) -> str:
    """The template with its placeholders filled in."""
    noun = "frame" if sum(stop - start for start, stop in frames) == 1 else "frames"
    with_frames = template.replace(FRAMES, f"{noun} {stretches(frames)}")
    return with_frames.replace(OPTIONS, " or ".join(options))
