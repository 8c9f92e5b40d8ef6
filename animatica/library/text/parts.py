"""Splits a sentence at its punctuation and conjunctions, and puts the parts in order of events."""

import re

from .moves import find_moves
from .words import DETERMINERS, SUBJECTS, stem, tokens

PICK = re.compile(r"\[([^\[\]]*)\]")  # a clip's name, as in "wave [Greeting]"
# From such a word to the end of its part, a sentence says what not to do.
NEGATION = re.compile(
    r"\b(?:without|not|never|no|(?:do|does)n.?t|instead of|rather than)\b.*", re.IGNORECASE
)
_UNSPLIT = rf"{PICK.pattern}|\b(?:up and down|back and forth|hands and knees|and a half)\b"
_PUNCTUATION = r"[,;:!?\n]|\.(?!\d)|->|→"
_CONJUNCTIONS = r"\b(?:and|then|after that|afterwards?|after|before|followed by|until|but)\b"
_SEPARATOR = re.compile(
    rf"(?:{_UNSPLIT}|(?<=\d),\d)|(?P<separator>{_PUNCTUATION}|{_CONJUNCTIONS})", re.IGNORECASE
)

Part = tuple[int, int]  # its start and stop in the sentence


def parts_in_order(sentence: str) -> list[Part]:
    """The parts that have words, in the order in which they happen.

    Parts that only "and" joins stay together. "A after B" and "before A, B" both give B and then A.
    """
    groups: list[list[Part]] = []
    waits = False  # whether the last group is the A of "before A, B"
    current: list[Part] = []  # the group that an "and" adds to
    for separator, follows_words, (start, stop) in _split(sentence):
        if separator == "and" and follows_words:
            if _is_object(sentence[start:stop]):  # "a box and a cup"
                current[-1] = current[-1][0], stop
            else:
                current.append((start, stop))
            continue
        current = [(start, stop)]
        comes_earlier = waits or (separator == "after" and follows_words)
        groups.insert(len(groups) - 1 if comes_earlier else len(groups), current)
        waits = separator == "before" and not follows_words and not _closes_sentence(sentence, stop)
    return [part for group in groups for part in group]


def without_negations(sentence: str) -> str:
    """The sentence without what it says not to do. An embedding would take that for a wish."""
    for _, _, (start, stop) in reversed(_split(sentence)):
        sentence = sentence[:start] + NEGATION.sub("", sentence[start:stop]) + sentence[stop:]
    return sentence


def _split(sentence: str) -> list[tuple[str, bool, Part]]:
    """Each part that has words, with the separator before it, and whether words precede that."""
    separators = [match for match in _SEPARATOR.finditer(sentence) if match["separator"]]
    names = ["", *(match["separator"].lower() for match in separators)]
    starts = [0, *(match.end() for match in separators)]
    stops = [*(match.start() for match in separators), len(sentence)]
    parts, follows_words = [], False
    for name, start, stop in zip(names, starts, stops, strict=True):
        if has_words := bool(tokens(sentence[start:stop])):
            parts.append((name, follows_words, (start, stop)))
        follows_words = has_words
    return parts


def _closes_sentence(sentence: str, stop: int) -> bool:
    return sentence[stop : stop + 1] in ("", ".")


def _is_object(part: str) -> bool:
    """Whether a part only names a thing, such as "a cup"."""
    words = list(map(stem, tokens(part)))
    return words[0] in DETERMINERS and SUBJECTS.isdisjoint(words) and not find_moves(words)
