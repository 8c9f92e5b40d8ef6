"""`TakeTable`: gives the results of `check` and `clean` their verdicts, page and CSV."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..cleanup import Defect
from ..confinement import check_allowed
from ..errors import AnimaticaError
from ..files import fingerprint
from ..formats.json_fields import Json
from ..notes import Note, warning
from ..review.decisions import Review, TakeReview
from ..review.page import Page, delete_other_takes, takes_folder, write_page, write_take
from ..review.spreadsheet import write_csv
from ..review.table import TakeRow
from ..review.verdicts import ERROR, FAIL, PASS, StudioLimits
from ..words import count, several
from .batch import FoundFiles, Result
from .reader import input_label

# The fields that a job adds to a take's result for the table, and that `--json` does not print.
_JOB_FIELDS = ("view", "page_data", "review_action", "remedies")


def page_fields(view: Json, folder: Path | None, path: Path | None, action: str) -> Result:
    """A result's fields for its take's view: the "view" itself, or its file in a batch's folder."""
    if folder is None or path is None:
        return {"view": view}
    return {"page_data": str(write_take(view, folder, f"{path.resolve()}\n{action}"))}


@dataclass
class TakeTable:
    """The table of the takes in the `found` files, which the `review` may have decided on."""

    found: FoundFiles
    limits: StudioLimits
    has_repairs: bool
    review: Review = field(default_factory=Review)
    _fingerprints: dict[Path, str] = field(default_factory=dict)

    def fingerprint(self, path: Path) -> str:
        """The file's, or nothing if it cannot be read."""
        if path not in self._fingerprints:
            self._fingerprints[path] = ""
            with suppress(OSError, AnimaticaError):
                check_allowed(path)
                if path.is_file():
                    self._fingerprints[path] = fingerprint(path)
        return self._fingerprints[path]

    def is_unchanged(self, path: Path) -> bool:
        """Whether the file still has the fingerprint that the table knows it by."""
        return path.is_file() and fingerprint(path) == self.fingerprint(path)

    def reviews_of(self, path: Path | None) -> list[TakeReview]:
        """The reviews of a file's takes, with the path and the fingerprint that it has here."""
        if path is None or not self.review.has_file_named(path.name):
            return []
        file, sha256 = self.found.label(path), self.fingerprint(path)
        return [
            replace(each, file=file, sha256=sha256) for each in self.review.of_file(file, sha256)
        ]

    def path_of(self, result: Result) -> Path | None:
        """A result's file. Outside a batch it names none, and None is the open scene."""
        return Path(result["input"]) if "input" in result else next(iter(self.found.files), None)

    def row(self, result: Result) -> TakeRow:
        """The row of a take's result."""
        path = self.path_of(result)
        file = self.found.label(path) if path else input_label(None)
        if "error" in result:
            return TakeRow(file, verdict=ERROR, reasons=[result["error"].removeprefix(f"{path}: ")])
        action, left = result["review_action"], _defects(result["defects"])
        figures = result["after" if self.has_repairs else "figures"]
        reasons = list(self.limits.breaches(left, figures, result["fps"]))
        is_on_page = "view" in result or "page_data" in result
        return TakeRow(
            file,
            action,
            FAIL if reasons else PASS,
            reasons,
            result["frames"],
            result["fps"],
            defects=_defects(result["defects_before"]) if self.has_repairs else left,
            figures=result["before"] if self.has_repairs else figures,
            defects_after=left if self.has_repairs else (),
            figures_after=figures if self.has_repairs else {},
            output=result.get("output", ""),
            sha256=self.fingerprint(path) if path and is_on_page else "",
            review=next((each for each in self.reviews_of(path) if each.action == action), None),
            view=Path(result["page_data"]).name if "page_data" in result else result.get("view"),
        )

    def page(self, rows: Sequence[TakeRow]) -> Page:
        """The page of these rows."""
        found, unused = self.found, self._unused_reviews(rows)
        title = rows[0].file if len({row.file for row in rows}) == 1 else found.top.name
        passed_over = [(found.label(path), reason) for path, reason in found.passed_over.items()]
        return Page(title, rows, self.has_repairs, self._review_notes(unused), passed_over, unused)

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
            write_csv(rows, csv, self.has_repairs)
        return list(map(_judged, results, rows)), self._review_notes(page.other_reviews)

    def _unused_reviews(self, rows: Sequence[TakeRow]) -> list[TakeReview]:
        """The review's entries that are for none of these rows."""
        used = {
            (each.file, each.action)
            for row in rows
            if row.review
            for each in self.review.of_file(row.file, row.review.sha256)
            if each.action == row.action
        }
        return [each for each in self.review.takes if (each.file, each.action) not in used]

    def _review_notes(self, unused: Sequence[TakeReview]) -> list[Note]:
        """A warning about unused reviews of files that are here: a decision was not followed."""
        here = {self.found.label(path) for path in self.found.files}
        has_no_match = len(unused) == len(self.review.takes)
        lost = [each for each in unused if has_no_match or each.file in here]
        if not lost:
            return []
        names = several([f"{each.file}: {each.action}".removesuffix(": ") for each in lost], 10)
        text = (
            f"The review of {count(len(lost), 'take')} was not followed, since the file has "
            f"changed or the take is not among the inputs: {names}"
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
