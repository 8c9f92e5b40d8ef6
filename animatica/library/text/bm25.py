"""Okapi BM25 (Robertson and Zaragoza 2009): how well each label matches a query's words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from ...motion.arrays import Floats, Ints
from .words import synonyms

_K1, _B = 1.2, 0.75  # the method's usual constants, for a repeated term and for a long label
_SYNONYM_WEIGHT = 0.6  # of a match by a synonym, against one by the word itself


class Bm25:
    """An inverted index of N labels, each given as its terms."""

    def __init__(self, labels: Sequence[Sequence[str]]) -> None:
        self._count = len(labels)
        lengths = np.array([len(label) for label in labels], float)
        norms = _K1 * (1 - _B + _B * lengths / max(lengths.sum() / max(self._count, 1), 1))
        postings = defaultdict(list)
        for row, label in enumerate(labels):
            for term, uses in Counter(label).items():
                postings[term].append((row, uses))
        self._postings: dict[str, tuple[Ints, Floats]] = {}
        for term, pairs in postings.items():
            rows, counts = np.array(pairs).T
            self._postings[term] = rows, counts * (_K1 + 1) / (counts + norms[rows])

    def scores(self, query: Iterable[str]) -> Floats:
        """Each label's score (N,) for a query's terms. It is 0 if they share none."""
        return sum((self._term_scores(term) for term in set(query)), np.zeros(self._count))

    def knows(self, term: str) -> bool:
        """Whether any label has the term or a synonym of it."""
        return any(word in self._postings for word in (term, *synonyms(term)))

    def respelled(self, query: Iterable[str]) -> list[str]:
        """For each of a query's terms, the labels' term that is nearest in spelling."""
        return [near for term in query for near in get_close_matches(term, self._postings, 1, 0)]

    def _term_scores(self, term: str) -> Floats:
        """The scores (N,) for one term. A synonym never counts as rarer than the term itself."""
        scores, rarity = np.zeros(self._count), self._rarity(term)
        for word in {term, *synonyms(term)} & self._postings.keys():
            rows, weights = self._postings[word]
            weight = rarity if word == term else _SYNONYM_WEIGHT * min(rarity, self._rarity(word))
            scores[rows] = np.maximum(scores[rows], weight * weights)
        return scores

    def _rarity(self, term: str) -> float:
        """The term's inverse document frequency."""
        labels = len(self._postings[term][0]) if term in self._postings else 0
        return float(np.log(1 + (self._count - labels + 0.5) / (labels + 0.5)))
