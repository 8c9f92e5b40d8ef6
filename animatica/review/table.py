"""A delivery's table: a row for each take, and the columns that the page and the CSV show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..cleanup import Defect
from ..cleanup.defects import SEVERITIES, VISIBLE_SIZE, worst_defect
from ..cleanup.figures import LABELS, Figures
from ..formats.json_fields import Json
from .decisions import UNDECIDED, TakeReview

Cell = str | float | None

# The figures that are on the page too, under these short headings.
_MAIN_FIGURES = {
    "defects": "Defects",
    "planted_speed": "Planted foot (cm/s)",
    "floor": "Feet stand at (cm)",
    "depth": "Under floor (cm)",
    "moved": "Moved (cm)",
}
_OF_A_REPAIR = ("moved", "root_moved")  # the figures that have no value before it


@dataclass(frozen=True)
class TakeRow:
    """One take of a delivery, as it was read and, if it was repaired, as it is after that.

    file     its path from the delivery's folder
    reasons  why its verdict is "fail", or for "error" the error
    sha256   the file's fingerprint. A row that has one can be decided on
    view     what the page shows of it, as `take_view` makes it, or the name of the file with that
    """

    file: str
    action: str = ""
    verdict: str = ""
    reasons: Sequence[str] = ()
    frames: int | None = None
    fps: float | None = None
    defects_before: Sequence[Defect] = ()
    figures_before: Figures = field(default_factory=dict)
    defects_after: Sequence[Defect] = ()
    figures_after: Figures = field(default_factory=dict)
    warnings: Sequence[str] = ()
    output: str = ""
    sha256: str = ""
    review: TakeReview | None = None
    view: Json | str | None = None


@dataclass(frozen=True)
class Column:
    """`heading` is the CSV's. A column is on the page if it has a `short` one for that.

    `order` gives what the page sorts it by, if that is not its cell.
    """

    heading: str
    cell: Callable[[TakeRow], Cell]
    short: str | None = None
    order: Callable[[TakeRow], float] | None = None


def columns(has_repairs: bool) -> list[Column]:
    """The table's columns. With `has_repairs`, they have the figures before and after."""
    return [
        Column("File", lambda row: row.file),
        Column("Action", lambda row: row.action),
        Column("Verdict", lambda row: row.verdict),
        Column("Decision", lambda row: row.review.decision if row.review else UNDECIDED),
        Column("Reasons", lambda row: "; ".join(row.reasons)),
        *_defect_columns("Worst defect", lambda row: row.defects_before),
        *(_defect_columns("Worst remaining", lambda row: row.defects_after) if has_repairs else ()),
        *_figure_columns(has_repairs),
        Column("Frames", lambda row: row.frames, "Frames"),
        Column("Rate (fps)", lambda row: row.fps and round(row.fps, 3), "fps"),
        Column("Warnings", lambda row: "\n".join(row.warnings)),
        Column(
            "Reviewer's notes",
            lambda row: "\n".join(map(str, row.review.notes)) if row.review else "",
        ),
        *([Column("Output", lambda row: row.output)] if has_repairs else ()),
    ]


def _defect_columns(title: str, of_row: Callable[[TakeRow], Sequence[Defect]]) -> Iterator[Column]:
    """The kind of a take's worst defect, and its size, severity, joints and frames."""

    def of_worst(describe: Callable[[Defect], Cell]) -> Callable[[TakeRow], Cell]:
        return lambda row: describe(worst) if (worst := worst_defect(of_row(row))) else None

    def badness(row: TakeRow) -> float:
        """The severity as a whole number, and the size relative to its kind as a fraction."""
        if (worst := worst_defect(of_row(row))) is None:
            return -1.0
        times_visible = worst.size / VISIBLE_SIZE[worst.kind]
        return SEVERITIES.index(worst.severity) + times_visible / (1 + times_visible)

    yield Column(title, of_worst(lambda defect: defect.label), title, badness)
    size = of_worst(lambda defect: round(100 * defect.size, 1))
    yield Column(f"{title}: size (cm)", size, f"{title} (cm)")
    yield Column(f"{title}: severity", of_worst(lambda defect: defect.severity))
    yield Column(f"{title}: joints", of_worst(lambda defect: ", ".join(defect.joints)))
    yield Column(f"{title}: first frame", of_worst(lambda defect: defect.start))
    yield Column(f"{title}: last frame", of_worst(lambda defect: defect.end))


def _figure_columns(has_repairs: bool) -> Iterator[Column]:
    for name, label in LABELS.items():
        heading = f"Defects: {label.strip()}" if name in VISIBLE_SIZE else label
        short = _MAIN_FIGURES.get(name)
        before, after = (partial(_figure, name, is_after) for is_after in (False, True))
        if name in _OF_A_REPAIR:
            yield from [Column(heading, after, short)] if has_repairs else ()
        elif has_repairs:
            yield Column(f"{heading}, before", before, short and f"{short} before")
            yield Column(f"{heading}, after", after, short and f"{short} after")
        else:
            yield Column(heading, before, short)


def _figure(name: str, is_after: bool, row: TakeRow) -> Cell:
    value = (row.figures_after if is_after else row.figures_before).get(name)
    return None if value is None else round(value, 1) + 0  # adding 0 turns -0.0 into 0.0
