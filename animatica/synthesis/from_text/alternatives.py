"""What each clause of a prompt would match, so that a user can see that and pick another clip."""

from dataclasses import dataclass

import numpy as np

from ...library.catalog import Catalog, Entry
from ...library.search.by_text import search_text
from ...library.search.fit import wanted_speed
from ...library.text.clauses import Clause, read_clauses
from ...progress import Progress
from .candidates import find_candidates, nearest
from .route import find_route
from .stages import Context, Script, TextSegment

_MAX_CLIPS = 8  # for a clause


@dataclass(frozen=True)
class ClauseMatches:
    """A clause with the clips that could play it, the likeliest first.

    If the library `lacks` it, they are only the nearest.
    """

    clause: Clause
    clips: list[Entry]
    lacks: bool


def clause_matches(catalog: Catalog, prompt: str) -> list[ClauseMatches]:
    stages = Script(catalog, [TextSegment(prompt, 0.0)], Context()).stages
    route = find_route(catalog, stages, np.random.default_rng(0), Progress()) if stages else []
    found = []
    for clause in read_clauses(prompt):
        own = (each for each in route if each.clause and each.clause.end == clause.end)
        played = [each.candidate.entry for each in own]
        others = [each.entry for each in find_candidates(catalog, clause, wanted_speed(clause))]
        if len({*others}) < _MAX_CLIPS and clause.text:
            others += [hit.entry for hit in search_text(catalog, clause.text, _MAX_CLIPS)]
        if not others and (entry := nearest(catalog, clause)):
            others = [entry]
        entries = list(dict.fromkeys([*played, *others]))[:_MAX_CLIPS]
        found.append(ClauseMatches(clause, entries, lacks=not played))
    return found
