"""Sentence vectors from sentence-transformers/all-MiniLM-L6-v2, computed in numpy.

The model is a BERT encoder of six layers (MiniLM, Wang et al. 2020). A sentence's vector is the
mean of its tokens' outputs, at unit length (Sentence-BERT, Reimers and Gurevych 2019).
"""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ...errors import AnimaticaError
from ...motion.arrays import Bools, Floats, Ints
from .wordpiece import MARKERS, WordPiece

# The published model's sizes.
WIDTH = 384
_LAYERS = 6
_HEADS = 12
_INNER_WIDTH = 1536
_VOCABULARY_SIZE = 30_522
_POSITIONS = 512
_NORM_EPSILON = 1e-12
_MAX_TOKENS = 256  # where sentence-transformers cuts a text for this model

_BATCH_TOKENS = 512  # larger batches are no faster; this one needs about 20 MB
_MAX_HEADER_BYTES = 1 << 20  # the real header has 11 KB
# Abramowitz and Stegun's formula 7.1.26 for erf, which numpy lacks. Its error is below 1.5e-7.
_ERF_SCALE = 0.3275911
_ERF_COEFFICIENTS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


class MiniLM:
    """The model in a folder that holds `model.safetensors` and `vocab.txt`.

    The weights are memory-mapped. `encode` changes nothing, so threads can share one instance.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "model.safetensors"
        self._tokeniser = WordPiece(_read_vocabulary(folder / "vocab.txt"))
        self._weights = _map_weights(self._path)

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text, (N, 384) float32. Only its first 254 tokens count."""
        tokens = [self._tokeniser.encode(text, _MAX_TOKENS) for text in texts]
        lengths = np.array([len(row) for row in tokens])
        vectors = np.empty((len(tokens), WIDTH), np.float32)
        for batch in _batches(lengths):
            is_token = np.arange(lengths[batch].max()) < lengths[batch, None]
            padded = np.zeros(is_token.shape, np.intp)
            padded[is_token] = [number for index in batch for number in tokens[index]]
            with np.errstate(all="ignore"):  # damaged weights overflow, which is reported below
                vectors[batch] = self._encode_batch(padded, is_token)
        if not np.isfinite(vectors).all():
            raise _damaged(self._path)
        return vectors

    def _encode_batch(self, tokens: Ints, is_token: Bools) -> Floats:
        """Unit vectors (B, 384) of token numbers (B, T). `is_token` is false for the padding."""
        states = self._weights["embeddings.word_embeddings.weight"][tokens]
        states += self._weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._layer_norm("embeddings", states.reshape(-1, WIDTH))
        for number in range(_LAYERS):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states, is_token)
            states += self._linear(f"{layer}.attention.output.dense", attended)
            states = self._layer_norm(f"{layer}.attention.output", states)
            inner = _gelu(self._linear(f"{layer}.intermediate.dense", states))
            states += self._linear(f"{layer}.output.dense", inner)
            states = self._layer_norm(f"{layer}.output", states)
        sums = (states.reshape(*tokens.shape, WIDTH) * is_token[..., None]).sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def _attention(self, name: str, states: Floats, is_token: Bools) -> Floats:
        """Multi-head self-attention within each text, for states (B * T, 384)."""
        by_head = (*is_token.shape, _HEADS, WIDTH // _HEADS)
        query, key, value = (
            np.ascontiguousarray(
                self._linear(f"{name}.{part}", states).reshape(by_head).swapaxes(1, 2)
            )
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / math.sqrt(WIDTH // _HEADS)
        np.copyto(scores, -np.inf, where=~is_token[:, None, None])
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        shares /= shares.sum(axis=-1, keepdims=True)
        return (shares @ value).swapaxes(1, 2).reshape(-1, WIDTH)

    def _linear(self, name: str, rows: Floats) -> Floats:
        """A dense layer's output for each row."""
        # For a short sentence, OpenBLAS is up to a third faster with the weights on the left.
        product = (self._weights[f"{name}.weight"] @ rows.T).T
        product += self._weights[f"{name}.bias"]
        return product

    def _layer_norm(self, name: str, rows: Floats) -> Floats:
        """Each row at mean 0 and variance 1, then scaled and shifted by the learned amounts."""
        centred = rows - rows.mean(axis=1, keepdims=True)
        centred /= np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + _NORM_EPSILON)
        centred *= self._weights[f"{name}.LayerNorm.weight"]
        centred += self._weights[f"{name}.LayerNorm.bias"]
        return centred


def _gelu(values: Floats) -> Floats:
    """Each value times the standard normal distribution's probability of being below it."""
    magnitudes = np.abs(values)
    t = 1 / (1 + _ERF_SCALE / math.sqrt(2) * magnitudes)
    tail = np.zeros_like(values)  # becomes the probability of being above the magnitude
    for coefficient in _ERF_COEFFICIENTS:
        tail += coefficient / 2
        tail *= t
    tail *= np.exp(-0.5 * np.square(values))
    return np.maximum(values, 0) - magnitudes * tail


def _batches(lengths: Ints) -> Iterator[Ints]:
    """The indices of texts in groups of similar length, each within `_BATCH_TOKENS` when padded."""
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        longest = lengths[remaining[0]]
        batch = remaining[: _BATCH_TOKENS // longest]
        batch = batch[2 * lengths[batch] >= longest]  # no text is padded to over twice its length
        yield batch
        remaining = remaining[len(batch) :]


def _damaged(path: Path) -> AnimaticaError:
    return AnimaticaError(f"{path}: damaged, or not all-MiniLM-L6-v2; get the text model again")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn a failure to read or to parse one of the model's files into a line for the user."""
    try:
        yield
    except OSError as error:
        raise AnimaticaError(
            f"{path}: cannot read it: {error.strerror}; get the text model again"
        ) from error
    except (ValueError, LookupError, TypeError) as error:
        raise _damaged(path) from error


def _read_vocabulary(path: Path) -> list[str]:
    """The tokens, by number."""
    with _reading(path):
        tokens = path.read_text(encoding="utf-8").split("\n")[:-1]
    if len(tokens) != _VOCABULARY_SIZE or not all(marker in tokens for marker in MARKERS):
        raise _damaged(path)
    return tokens


def _map_weights(path: Path) -> dict[str, Floats]:
    """The encoder's tensors by name, as read-only views of a safetensors file.

    That format is 8 bytes for the length of a JSON header, the header, and the raw numbers.
    """
    with _reading(path), path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(min(header_size, _MAX_HEADER_BYTES)))
        data = np.asarray(np.memmap(file, np.uint8, "r", offset=8 + header_size))
        weights = {}
        for name, shape in _tensor_shapes().items():
            if header[name]["dtype"] != "F32":
                raise _damaged(path)
            start, stop = header[name]["data_offsets"]
            weights[name] = data[start:stop].view("<f4").reshape(shape)
        return weights


def _tensor_shapes() -> dict[str, tuple[int, ...]]:
    """The name and shape of every tensor that the encoder uses."""
    modules: dict[str, tuple[int, ...]] = {"embeddings.LayerNorm": (WIDTH,)}
    for number in range(_LAYERS):
        layer = f"encoder.layer.{number}"
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            modules[f"{layer}.attention.{part}"] = (WIDTH, WIDTH)
        modules[f"{layer}.attention.output.LayerNorm"] = (WIDTH,)
        modules[f"{layer}.intermediate.dense"] = (_INNER_WIDTH, WIDTH)
        modules[f"{layer}.output.dense"] = (WIDTH, _INNER_WIDTH)
        modules[f"{layer}.output.LayerNorm"] = (WIDTH,)
    return {
        "embeddings.word_embeddings.weight": (_VOCABULARY_SIZE, WIDTH),
        "embeddings.position_embeddings.weight": (_POSITIONS, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
        **{f"{name}.weight": shape for name, shape in modules.items()},
        **{f"{name}.bias": shape[:1] for name, shape in modules.items()},
    }
