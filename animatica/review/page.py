"""Writes the review page: one HTML file that works offline, for one take or a whole delivery.

A page holds its takes' motion itself. A batch's page would be too large for that, so each take is
in a script in the folder beside it, which the page loads when that take is opened. A page that is
opened from a disk may load scripts, but no other kind of file.
"""

import hashlib
import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..cleanup.defects import worst_defect
from ..cleanup.operations import OPERATIONS, option_defaults
from ..cleanup.plan import OPTION_CHOICES
from ..errors import AnimaticaError
from ..files import PathLike
from ..formats.json_fields import Json
from ..motion import Clip
from ..notes import Note
from ..outputs import delete_scratch_files, write_bytes
from ..words import count, several
from .decisions import FILE_HEADER, TakeReview
from .table import Column, TakeRow, columns
from .take_view import PageClip, take_view

_WEB = Path(__file__).with_name("web")
_SCRIPTS = ("dom.js", "view.js", "player.js", "steps.js", "decisions.js", "table.js", "main.js")
_MAX_PAGE_BYTES = 80 << 20  # about 10 million joint positions
_MAX_SIDE_BY_SIDE = 12  # more clips than this get a row each in the table instead
_TAKE_START, _TAKE_END = "showLoadedTake(document.currentScript, ", ");\n"


@dataclass(frozen=True)
class Page:
    """What a page shows.

    has_repairs    the rows have figures from before and after a repair
    notes          on the delivery as a whole
    passed_over    the files that were left out, each with the reason
    other_reviews  those of takes that have no row. The page saves them again as they are
    """

    title: str
    rows: Sequence[TakeRow]
    has_repairs: bool = False
    notes: Sequence[Note] = ()
    passed_over: Sequence[tuple[str, str]] = ()
    other_reviews: Sequence[TakeReview] = ()

    def as_json(self) -> Json:
        """The JSON that main.js reads."""
        return {
            "title": self.title,
            "headings": [column.short for column in _page_columns(self.has_repairs)],
            "rows": [row_json(row, self.has_repairs) for row in self.rows],
            "notes": list(self.notes),
            "passedOver": list(self.passed_over),
            "otherReviews": [review.record() for review in self.other_reviews],
            "reviewHeader": FILE_HEADER,
            "operations": {op: option_defaults(op) for op in OPERATIONS},
            "choices": OPTION_CHOICES,
        }


def row_json(row: TakeRow, has_repairs: bool) -> Json:
    """A row as table.js reads it. Each cell has the value that is shown, and the one to sort by."""
    cells = [
        (column.cell(row), (column.order or column.cell)(row))
        for column in _page_columns(has_repairs)
    ]
    worst = worst_defect(row.defects_before)
    fields = ("file", "action", "verdict", "reasons", "sha256", "view")
    return {name: getattr(row, name) for name in fields} | {
        "cells": cells,
        "severity": worst and worst.severity,
        "kinds": sorted({defect.label for defect in row.defects_before}),
        "review": row.review and row.review.record(),
    }


def _page_columns(has_repairs: bool) -> list[Column]:
    return [column for column in columns(has_repairs) if column.short]


def preview(clips: Clip | Sequence[Clip], path: PathLike) -> None:
    """Write a review page of a clip, or of several to compare, each under its name."""
    clips = [clips] if isinstance(clips, Clip) else list(clips)
    labels = [getattr(clip, "name", "") or f"Clip {n + 1}" for n, clip in enumerate(clips)]
    write_comparison(list(map(PageClip.of, labels, clips)), Path(path))


def write_comparison(clips: Sequence[PageClip], path: Path, title: str = "") -> None:
    """Write a page that plays the clips side by side, or that lists them if they are many."""
    if not clips:
        raise AnimaticaError("a page needs at least one clip")
    if len(clips) <= _MAX_SIDE_BY_SIDE:
        title = title or several([each.label for each in clips])
        write_page(Page(title, [TakeRow(title, view=take_view(clips))]), path)
        return
    rows = [
        TakeRow(
            each.label,
            frames=len(each.clip),
            fps=each.clip.fps,
            defects_before=each.defects,
            figures_before=each.figures,
            view=take_view([each]),
        )
        for each in clips
    ]
    write_page(Page(title or count(len(clips), "clip"), rows), path)


def write_page(page: Page, path: Path) -> None:
    """Write the HTML file."""
    html = page_html(page.as_json() | {"takesFolder": takes_folder(path).name})
    if len(html) > _MAX_PAGE_BYTES:
        raise AnimaticaError(
            "that is too much motion for one page; choose a part of it with --frames, "
            "or give its folder"
        )
    write_bytes(path, html)


def page_html(data: Json | None) -> bytes:
    """The page with its styles, its scripts and this data. With None, it asks its server."""
    html = (_WEB / "page.html").read_text(encoding="utf-8")
    scripts = "\n".join((_WEB / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    html = html.replace("/* styles */", (_WEB / "page.css").read_text(encoding="utf-8"))
    html = html.replace("/* scripts */", scripts)
    # The users' names go in last, and with no "<" they cannot end the element that they are in.
    return html.replace('"data"', json.dumps(data).replace("<", "\\u003c"), 1).encode("utf-8")


def takes_folder(page: Path) -> Path:
    """The folder beside a batch's page that holds its takes."""
    return page.with_name(f"{page.stem}_takes")


def write_take(view: Json, folder: Path, key: str) -> Path:
    """Write a take's view into a page's folder, under a name made from any `key` of its own."""
    digest = hashlib.sha256(ascii(key).encode()).hexdigest()[:16]
    path = folder / f"take-{digest}.js"
    write_bytes(path, (_TAKE_START + json.dumps(view) + _TAKE_END).encode())
    return path


def is_take_script(name: str) -> bool:
    """Whether a file's name is one that `write_take` gives."""
    return bool(re.fullmatch(r"take-[0-9a-f]{16}\.js", name))


def read_take(path: Path) -> Json:
    """The view that `write_take` wrote."""
    script = path.read_text(encoding="utf-8")
    return json.loads(script.removeprefix(_TAKE_START).removesuffix(_TAKE_END))


def delete_other_takes(folder: Path, kept: Collection[str]) -> None:
    """Delete what earlier runs left in a page's folder, except for the takes with these names."""
    delete_scratch_files(folder)
    for path in folder.glob("*.js"):
        if is_take_script(path.name) and path.name not in kept:
            with suppress(OSError):
                path.unlink()
