"""Search by example: does a clip of another performer find a clip of its own class?"""

from collections.abc import Iterator
from pathlib import Path

import animatica
from animatica import Clip

from .scores import Score, share
from .tables import Row, cases, name_of, recorded


def _outside_clip(data: Path, case: Row) -> Clip:
    clip = animatica.read(data / case["file"], action=case["clip"] or None)
    return clip[slice(*map(int, case["frames"].split("-")))] if case["frames"] else clip


def scores(library: "animatica.Library", half: str, data: Path) -> Iterator[Score]:
    """Rows: the right class first and in five, among the clips with a class and among all."""
    clips, indexed = recorded(data), {name_of(match): match for match in library.clips()}
    classed, every, is_outside, misses = [], [], [], []
    for case in cases("example", half):
        is_outside.append(case["file"] != "library")
        if is_outside[-1]:
            query, performer = _outside_clip(data, case), ""
        else:
            query, performer = library.motion(indexed[case["clip"]]), clips[case["clip"]].performer
        names = dict.fromkeys(map(name_of, library.search(like=query, limit=1000)))
        others = [name for name in names if clips[name].performer != performer]
        best = [name for name in others if clips[name].kind != "other"][:5]
        classed.append([clips[name].kind == case["class"] for name in best])
        every.append([clips[name].kind == case["class"] for name in others[:5]])
        if not any(classed[-1][:1]):
            found = ", ".join(f"{name} ({clips[name].kind})" for name in best)
            misses.append((" ".join(filter(None, case.values())).replace("|", "/"), found))
    first = [any(hits[:1]) for hits in classed]
    outside = [hit for hit, counts in zip(first, is_outside, strict=True) if counts]
    result = f"{share(first)} (clips from outside: {share(outside)})"
    yield Score("Example: right first", result, "75%", misses)
    yield Score("Example: right in five", share([any(hits) for hits in classed]), "88%")
    title = "Example, with unclassed clips as wrong"
    yield Score(f"{title}: first", share([any(hits[:1]) for hits in every]))
    yield Score(f"{title}: in five", share([any(hits) for hits in every]))
