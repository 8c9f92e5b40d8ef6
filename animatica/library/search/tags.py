"""Suggests labels for clips that have none, and abstains when unsure: a wrong one misleads.

What can be measured is said by `captions`. For the rest, a clip takes the words on which its
nearest labelled clips agree, which is k-nearest neighbours with a reject option (Hellman 1970).
"""

from collections.abc import Sequence

import numpy as np

from ...motion.arrays import Floats, Ints
from ...progress import Progress
from .. import states
from ..catalog import Catalog, Entry
from ..store import SUGGESTED
from ..text.clauses import Clause
from ..text.words import STOP_WORDS, stem, stems, tokens
from .captions import caption
from .fit import fits
from .similarity import MotionIndex, motion_index

_SHORTLIST = 16  # clips with the nearest summaries, which are then compared window by window
_VOTERS = 3  # labelled clips that vote, at most. It takes two, and none may disagree
_NEAR = 0.6  # a voter's greatest distance: beyond it, other performers' clips are mostly wrong
_TWIN = 0.3  # a clip as near as this is another take of the same move, and needs no second vote
# A neighbour may match mirrored or at another angle, so such words of its label do not carry over.
_UNSHARED = STOP_WORDS | stems("left right clockwise anticlockwise degree place")


def suggest_tags(catalog: Catalog, unlabelled: list[Entry], progress: Progress) -> list[str]:
    """A short label for each of these entries, or "" for one whose motion is not recognised."""
    asked = set(unlabelled)
    is_teacher = [e.origin not in ("", SUGGESTED) and e not in asked for e in catalog.entries]
    teachers = np.flatnonzero(is_teacher)
    index = motion_index(catalog, progress) if unlabelled and len(teachers) else None
    tags = []
    for number, entry in enumerate(unlabelled):
        progress.report(number / len(unlabelled), "Suggesting tags")
        features = catalog.features(entry)[: entry.record.own_frames]
        tag = caption(entry.record, features)
        if index and not tag:
            voters = [catalog.entries[row] for row in _voters(index, features, teachers)]
            tag = _agreed_clause(entry, voters) if voters else ""
        tags.append(tag)
    return tags


def _voters(index: MotionIndex, features: Floats, teachers: Ints) -> list[int]:
    """The rows among `teachers` that are near enough to name a motion, nearest first."""
    queries = index.queries(features)
    rough = np.minimum(*(index.rough_distances(query)[teachers] for query in queries))
    rows = teachers[np.argsort(rough, kind="stable")[:_SHORTLIST]].tolist()
    distances = np.minimum(*(index.distances(query, rows) for query in queries))
    nearest = np.argsort(distances, kind="stable")[:_VOTERS]
    if twins := [rows[n] for n in nearest if distances[n] < _TWIN]:
        return twins
    near = [rows[n] for n in nearest if distances[n] < _NEAR]
    return near if len(near) > 1 else []


def _agreed_clause(entry: Entry, voters: Sequence[Entry]) -> str:
    """The first voter's clause that all agree on, in the words that all of them have.

    It is the first that is more than a gait or a posture, since later ones are mostly details.
    """
    shared = frozenset.intersection(*(voter.terms for voter in voters)) - _UNSHARED
    agreed = [c for c in voters[0].clauses if c.verbs & shared and _may_show(entry, c)]
    if not agreed:
        return ""
    clause = min(agreed, key=lambda each: each.move.kind not in (states.ACTION, *states.EVENTS))
    return " ".join(word for word in tokens(clause.text) if word.isalpha() and stem(word) in shared)


def _may_show(entry: Entry, clause: Clause) -> bool:
    """Whether a clip has any kick, jump or the like that a clause names. Cycles have no events."""
    if clause.move.kind not in states.EVENTS or entry.record.period:
        return True
    return any(fits(span, clause) for span in entry.record.spans)
