"""The review file: what a reviewer decided about each take, with their steps and their notes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ..cleanup import Plan
from ..files import prefix_errors, read_bytes
from ..formats import json_fields as js
from ..formats.own_files import (
    FileKind,
    frame_span,
    list_of,
    object_of,
    one_of,
    stated_kind,
    unchecked,
)
from ..outputs import write_bytes

APPROVED, REJECTED, UNDECIDED = "approved", "rejected", "undecided"


@dataclass(frozen=True)
class ReviewNote:
    """What a reviewer wrote about some frames (first and last), or with None about a whole take."""

    text: str
    frames: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.frames[0]}-{self.frames[1]}: {self.text}" if self.frames else self.text

    def record(self) -> js.Json:
        return (
            {"frames": list(self.frames), "text": self.text} if self.frames else {"text": self.text}
        )


@dataclass(frozen=True)
class TakeReview:
    """A reviewer's word on one take.

    file    its path from the delivery's folder, with "/" between the parts
    action  its name in that file. Empty for the one that is read by default
    sha256  the file's fingerprint when it was reviewed. Empty if it is not to be compared
    plan    the steps to replay. None leaves the repair to `clean`
    """

    file: str
    action: str = ""
    sha256: str = ""
    decision: str = UNDECIDED
    plan: Plan | None = None
    notes: tuple[ReviewNote, ...] = ()

    @classmethod
    def parse(cls, value: object, where: str) -> "TakeReview":
        """From an entry of the file's "takes", which an error calls `where`."""
        fields = _parse_take(value, where)
        made_for = {key: fields.pop(key) for key in ("fps", "frames", "steps") if key in fields}
        with prefix_errors(f"{where} ({fields['file']})"):
            plan = Plan.of(made_for) if "steps" in made_for else None
        if "sha256" not in fields:  # it was typed by hand, perhaps on Windows
            fields["file"] = PureWindowsPath(fields["file"]).as_posix()
        notes = tuple(ReviewNote(**note) for note in fields.pop("notes", ()))
        return cls(**fields, plan=plan, notes=notes)

    @property
    def name(self) -> str:
        """The file, and the action if it has one."""
        return f"{self.file}: {self.action}" if self.action else self.file

    def record(self) -> js.Json:
        """The entry for the file, without the fields that have their defaults."""
        fields: dict[str, Any] = {key: getattr(self, key) for key in _TEXT_FIELDS}
        fields["notes"] = [note.record() for note in self.notes]
        if self.plan:
            fields |= {"fps": self.plan.fps, "frames": self.plan.frames}
        record = {key: value for key, value in fields.items() if value}
        return record | {"steps": self.plan.records()} if self.plan else record


_TEXT_FIELDS = ("file", "action", "sha256", "decision")
_parse_take = object_of(
    {
        **dict.fromkeys(_TEXT_FIELDS, js.as_text),
        "decision": one_of(APPROVED, REJECTED, UNDECIDED),
        "notes": list_of(object_of({"text": js.as_text, "frames": frame_span(2**31)}, ["text"])),
        **dict.fromkeys(("fps", "frames", "steps"), unchecked),
    },
    required=["file"],
)
_FILE = FileKind("animatica-review", 1, {"takes": list_of(TakeReview.parse)}, required=["takes"])
FILE_HEADER = _FILE.header


def review_of_action(reviews: Iterable[TakeReview], action: str) -> TakeReview | None:
    """Of one file's reviews, that of an action. A rejection that names no action is of them all."""
    by_action = {review.action: review for review in reviews}
    of_file = by_action.get("")
    return by_action.get(action, of_file if of_file and of_file.decision == REJECTED else None)


class Review:
    """The reviews of a delivery's takes. Of two for one take, the later holds."""

    def __init__(self, takes: Iterable[TakeReview] = ()) -> None:
        self._by_file: dict[str, dict[str, TakeReview]] = {}
        for take in takes:
            self.put(take)

    @classmethod
    def load(cls, path: Path) -> "Review":
        return cls(_FILE.load(path)["takes"])

    @property
    def takes(self) -> list[TakeReview]:
        """All of them, in the order of their files and actions."""
        takes = (take for by_action in self._by_file.values() for take in by_action.values())
        return sorted(takes, key=lambda take: (take.file, take.action))

    def put(self, take: TakeReview) -> None:
        self._by_file.setdefault(take.file, {})[take.action] = take

    def of_file(self, file: str) -> list[TakeReview]:
        return list(self._by_file.get(file, {}).values())

    def save(self, path: Path) -> None:
        """Write the file, with one take on each line."""
        head = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in FILE_HEADER.items())
        lines = (json.dumps(take.record(), ensure_ascii=False) for take in self.takes)
        takes = ",".join(f"\n    {line}" for line in lines)
        text = f'{{\n{head}  "takes": [{takes}\n  ]\n}}\n'
        write_bytes(path, text.encode("utf-8", "backslashreplace"), update=True)


def is_review(path: Path) -> bool:
    """Whether a JSON file is a review, and not a plan. One typed by hand may not state that."""
    data = read_bytes(path)
    if kind := stated_kind(data):
        return kind == "review"
    with prefix_errors(path):
        document = js.parse(data)
    return isinstance(document, dict) and "takes" in document
