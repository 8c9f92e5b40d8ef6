"""`TakeTable`: gives the results of `check` and `clean` their verdicts, page and CSV."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..cleanup import Defect
from ..confinement import check_allowed
from ..errors import AnimaticaError
from ..files import fingerprint, real_path
from ..formats.json_fields import Json
from ..notes import Note, warning
from ..review.alignment import align
from ..review.decisions import Review, TakeReview, review_of_action
from ..review.page import Page, delete_other_takes, takes_folder, write_page, write_take
from ..review.spreadsheet import write_csv
from ..review.table import TakeRow
from ..review.verdicts import ERROR, FAIL, PASS, StudioLimits
from ..words import count, several
from .batch import FoundFiles, Result
from .reader import input_label

# The fields that a job adds to a take's result for the table, and that `--json` does not print.
_JOB_FIELDS = ("view", "page_data", "review_action", "sha256", "remedies")


def fingerprint_if_readable(path: Path | None) -> str:
    """A file's fingerprint. Nothing for the open scene, and for a file whose job will fail."""
    with suppress(OSError, AnimaticaError):
        if path and path.is_file():
            check_allowed(path)
            return fingerprint(path)
    return ""


def page_fields(view: Json, folder: Path | None, path: Path | None, action: str) -> Result:
    """A result's fields for its take's view: the "view" itself, or its file in a batch's folder."""
    if folder is None or path is None:
        return {"view": view}
    return {"page_data": str(write_take(view, folder, f"{real_path(path)}\n{action}"))}


class TakeTable:
    """The table of the takes in the `found` files, which a review may have decided on."""

    def __init__(
        self,
        found: FoundFiles,
        limits: StudioLimits,
        *,
        has_repairs: bool,
        review: Review | None = None,
    ) -> None:
        self.found, self._limits, self._has_repairs = found, limits, has_repairs
        self._fingerprint = cache(fingerprint_if_readable)
        paths = {found.label(path): path for path in found.files}
        self._prefix, self.review = align(
            review or Review(), paths, found.top, lambda file: self._fingerprint(paths[file])
        )

    def label(self, path: Path | None) -> str:
        """A file's path from the delivery's folder, as the review has it."""
        return self._prefix + self.found.label(path) if path else input_label(None)

    def reviews_of(self, path: Path | None) -> list[TakeReview]:
        """The reviews of a file's takes, unless it has changed since they were made."""
        if path is None:
            return []
        reviews = self.review.of_file(self.label(path))
        return [each for each in reviews if each.sha256 in ("", self._fingerprint(path))]

    def path_of(self, result: Result) -> Path | None:
        """A result's file. Outside a batch it names none, and None is the open scene."""
        return Path(result["input"]) if "input" in result else next(iter(self.found.files), None)

    def row(self, result: Result) -> TakeRow:
        """The row of a take's result."""
        path = self.path_of(result)
        file = self.label(path)
        if "error" in result:
            return TakeRow(file, verdict=ERROR, reasons=[result["error"].removeprefix(f"{path}: ")])
        action, left = result["review_action"], _defects(result["defects"])
        figures = result["after" if self._has_repairs else "figures"]
        reasons = list(self._limits.breaches(left, figures, result["fps"]))
        return TakeRow(
            file,
            action,
            FAIL if reasons else PASS,
            reasons,
            result["frames"],
            result["fps"],
            defects_before=_defects(result["defects_before"]) if self._has_repairs else left,
            figures_before=result["before"] if self._has_repairs else figures,
            defects_after=left if self._has_repairs else (),
            figures_after=figures if self._has_repairs else {},
            warnings=[note for note in result.get("notes", ()) if note.level != "info"],
            output=result.get("output", ""),
            sha256=result["sha256"],
            review=review_of_action(self.reviews_of(path), action),
            view=Path(result["page_data"]).name if "page_data" in result else result.get("view"),
        )

    def page(self, rows: Sequence[TakeRow]) -> Page:
        """The page of these rows."""
        found, used = self.found, {(row.file, row.review.action) for row in rows if row.review}
        unused = [each for each in self.review.takes if (each.file, each.action) not in used]
        title = rows[0].file if len({row.file for row in rows}) == 1 else found.top.name
        passed_over = [(self.label(path), reason) for path, reason in found.passed_over.items()]
        notes = self._unused_review_notes(unused, rows)
        return Page(title, rows, self._has_repairs, notes, passed_over, unused)

    def finish(
        self, results: Sequence[Result], report: Path | None, csv: Path | None
    ) -> tuple[list[Result], list[Note]]:
        """Write the page and the CSV if asked. Returns the results with verdicts, and notes."""
        rows = list(map(self.row, results))
        page = self.page(rows)
        if report:
            write_page(page, report)
            if any("page_data" in result for result in results):
                delete_other_takes(takes_folder(report), {str(row.view) for row in rows})
        if csv:
            write_csv(rows, csv, self._has_repairs)
        return list(map(_judged, results, rows)), list(page.notes)

    def _unused_review_notes(
        self, unused: Sequence[TakeReview], rows: Sequence[TakeRow]
    ) -> list[Note]:
        """A warning about reviews that were not followed, unless their files were only left out."""
        verdicts = {row.file: row.verdict for row in rows}

        def is_lost(review: TakeReview) -> bool:
            if review.file in verdicts:
                return verdicts[review.file] != ERROR  # an error is reported already
            path = self.found.top / review.file.removeprefix(self._prefix)
            return review.file.startswith(self._prefix) and not os.path.isfile(path)

        is_any_named = any(each.file in verdicts for each in self.review.takes)
        if not (lost := [each.name for each in unused if is_lost(each) or not is_any_named]):
            return []
        text = (
            f"The review of {count(len(lost), 'take')} was not followed, since the file has "
            f"changed, or the file or the action is not among the inputs: {several(lost, 10)}"
        )
        return [warning("review_not_followed", text, figures={"takes": len(lost)})]


def _defects(records: Sequence[Json]) -> list[Defect]:
    """The defects of a result. One from a ledger has lists of joints, not tuples."""
    return [replace(Defect(**record), joints=tuple(record["joints"])) for record in records]


def _judged(result: Result, row: TakeRow) -> Result:
    """A take's result as `--json` prints it: with its verdict, and what a reviewer said of it."""
    judged = {key: value for key, value in result.items() if key not in _JOB_FIELDS}
    judged |= {"verdict": row.verdict, "reasons": list(row.reasons)}
    if row.review:
        notes = [note.record() for note in row.review.notes]
        judged |= {"decision": row.review.decision, "review_notes": notes}
    return judged


def verdict_counts(results: Sequence[Result]) -> Result:
    """How many takes have each verdict, as the field "verdicts"."""
    verdicts = [result["verdict"] for result in results]
    return {"verdicts": {verdict: verdicts.count(verdict) for verdict in (PASS, FAIL, ERROR)}}
