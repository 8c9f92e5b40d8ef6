"""Search by text: paraphrases, and queries in which the side or the order decides."""

from collections.abc import Iterator

import animatica

from .scores import Score, share
from .tables import Row, cases, is_among, name_of


def _first_five(library: "animatica.Library", query: str) -> list[str]:
    """The names of the five best clips. Several spans of one clip count once."""
    return list(dict.fromkeys(map(name_of, library.search(query, limit=25))))[:5]


def _side_miss(library: "animatica.Library", case: Row) -> str:
    """The first result if it is wrong, or "". Mirroring changes a side, but not an order."""
    matches = library.search(case["query"], limit=1)
    if not matches:
        return "nothing"
    name, mirrored = name_of(matches[0]), matches[0].mirrored
    column = "answers_if_mirrored" if mirrored and case["kind"] == "side" else "answers"
    if is_among(name, case[column]):
        return ""
    return f"{name}, mirrored" if mirrored else name


def scores(library: "animatica.Library", half: str, has_model: bool) -> Iterator[Score]:
    """Rows: a right clip first, one in the first five, and sides and order."""
    title = "Text" if has_model else "Text without the model"
    first, in_five, misses = {"near": [], "far": []}, [], []
    for case in cases("text", half):
        names = _first_five(library, case["query"])
        hits = [is_among(name, case["answers"]) for name in names]
        first[case["kind"]].append(any(hits[:1]))
        in_five.append(any(hits))
        if not any(hits[:1]):
            misses.append((case["query"], ", ".join(names) or "nothing"))
    near, far = first.values()
    result = f"{share(near + far)} ({sum(near)} near, {sum(far)} far)"
    yield Score(f"{title}: right first", result, "87%" if has_model else "", misses)
    yield Score(f"{title}: right in five", share(in_five), "97%" if has_model else "")

    sides = [(case["query"], _side_miss(library, case)) for case in cases("sides", half)]
    misses = [(query, miss) for query, miss in sides if miss]
    yield Score(f"{title}: sides and order", share([not miss for _, miss in sides]), "100%", misses)
