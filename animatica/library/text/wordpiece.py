"""Text to token numbers, as uncased BERT does it (Devlin et al. 2019; WordPiece, Wu et al. 2016).

Where implementations differ, this follows Hugging Face's `tokenizers`.
"""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, islice

MARKERS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")  # one token each, also when typed
_MARKER = re.compile(f"({'|'.join(map(re.escape, MARKERS))})")
_MAX_WORD_CHARACTERS = 100  # BERT takes a longer word as unknown
_DROPPED_CATEGORIES = ("Cc", "Cf", "Co", "Cs")  # control, format, private use, surrogate
# Chinese is written without spaces, so each character of these Unicode blocks is a word.
_IDEOGRAPH = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df"
    "\U0002a700-\U0002b81f\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
)


class WordPiece:
    """A tokeniser. `vocabulary` lists the tokens by number, and must hold all of `MARKERS`."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._numbers = {token: number for number, token in enumerate(vocabulary)}

    def encode(self, text: str, max_tokens: int) -> list[int]:
        """The text's token numbers between [CLS] and [SEP], cut to `max_tokens` with those two."""
        pieces = chain.from_iterable(map(self._pieces, _words(text)))
        tokens = ("[CLS]", *islice(pieces, max_tokens - 2), "[SEP]")
        return [self._numbers[token] for token in tokens]

    def _pieces(self, word: str) -> list[str]:
        """The word as tokens, each the longest that fits, or one [UNK] if any part has none."""
        if len(word) > _MAX_WORD_CHARACTERS:
            return ["[UNK]"]
        pieces: list[str] = []
        while word:
            prefix = "##" if pieces else ""  # marks a token that continues a word
            for length in range(len(word), 0, -1):
                if prefix + word[:length] in self._numbers:
                    break
            else:
                return ["[UNK]"]
            pieces.append(prefix + word[:length])
            word = word[length:]
        return pieces


def _words(text: str) -> Iterator[str]:
    """The text's words, in lower case and without accents. A punctuation mark is a word too."""
    for part in _MARKER.split(text):
        if part in MARKERS:
            yield part
        else:
            visible = _IDEOGRAPH.sub(r" \g<0> ", "".join(filter(_is_kept, part)))
            yield from "".join(map(_fold, unicodedata.normalize("NFD", visible))).split()


def _is_kept(character: str) -> bool:
    """False for control characters other than tabs and line ends, and for decoding errors."""
    if character in "\t\n\r":
        return True
    return character != "\ufffd" and unicodedata.category(character) not in _DROPPED_CATEGORIES


def _fold(character: str) -> str:
    """Nothing for an accent, a punctuation mark between spaces, and all else in lower case."""
    category = unicodedata.category(character)
    if category == "Mn":
        return ""
    if category.startswith("P") or character in string.punctuation:
        return f" {character} "
    return character.lower()
