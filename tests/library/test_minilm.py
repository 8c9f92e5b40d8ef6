"""The numpy text model against sentence-transformers, with the real weights.

`minilm_reference.npz` holds texts, with their tokens and vectors from sentence-transformers 6.3.0
(torch 2.13.0, tokenizers 0.23.3). This, run in the file's folder, made them and makes them again:

    python - <<'END'
    import numpy as np
    from sentence_transformers import SentenceTransformer
    model = SentenceTransformer(
        "sentence-transformers/all-MiniLM-L6-v2",
        revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    )
    texts = np.load("minilm_reference.npz")["texts"].tolist()
    tokens = model.tokenizer(texts, padding=True, truncation=True)["input_ids"]
    vectors = model.encode(texts)
    np.savez_compressed("minilm_reference.npz", texts=texts, tokens=tokens, vectors=vectors)
    END
"""

import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from animatica import AnimaticaError
from animatica.library.text.minilm import MiniLM
from animatica.library.text.wordpiece import MARKERS, WordPiece

with np.load(Path(__file__).with_name("minilm_reference.npz")) as stored:
    TEXTS, TOKENS, VECTORS = stored["texts"].tolist(), stored["tokens"], stored["vectors"]


@pytest.fixture(scope="module")
def model(text_model):
    return MiniLM(text_model)


@pytest.fixture
def model_copy(text_model, tmp_path):
    for name in ("model.safetensors", "vocab.txt"):
        shutil.copyfile(text_model / name, tmp_path / name)
    yield tmp_path
    shutil.rmtree(tmp_path, ignore_errors=True)  # pytest would keep 91 MB for each test


def test_tokens_are_the_references(text_model):
    tokeniser = WordPiece((text_model / "vocab.txt").read_text(encoding="utf-8").split("\n"))
    for text, padded in zip(TEXTS, TOKENS, strict=True):
        assert tokeniser.encode(text, 256) == np.trim_zeros(padded, "b").tolist(), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wálking!", "walk ##ing !"),
        ("walks", "walks"),
        ("walkingx walk", "[UNK] walk"),
        ("walk\udcff", "walk"),  # from a file name that is not UTF-8
        (" \n", ""),
        ("! ! ! walking", "! ! ! walk"),
    ],
)
def test_words_split_into_the_longest_pieces(text, expected):
    vocabulary = [*MARKERS, "walk", "walks", "##s", "##ing", "!"]
    tokens = [vocabulary[number] for number in WordPiece(vocabulary).encode(text, 6)]
    assert tokens == ["[CLS]", *expected.split(), "[SEP]"]


def test_vectors_are_the_references_together_and_alone(model):
    together = model.encode(TEXTS)
    assert together.dtype == np.float32
    np.testing.assert_allclose(together, VECTORS, atol=1e-5)
    np.testing.assert_allclose([model.encode([text])[0] for text in TEXTS], VECTORS, atol=1e-5)


def test_no_texts_give_no_vectors(model):
    assert model.encode([]).shape == (0, 384)


def test_many_texts_keep_their_order_in_bounded_memory(model):
    order = np.random.default_rng(0).integers(3, size=300)
    tracemalloc.start()
    try:
        vectors = model.encode([TEXTS[index] for index in order])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    np.testing.assert_allclose(vectors, VECTORS[order], atol=1e-5)
    assert peak < 40 << 20


@pytest.mark.parametrize(
    ("name", "size"),
    [("model.safetensors", size) for size in (0, 5, 4000, 11_416, 60_000_001)]
    + [("vocab.txt", size) for size in (0, 100_000, 231_506)],
)
def test_a_truncated_file_is_named(model_copy, name, size):
    os.truncate(model_copy / name, size)
    with pytest.raises(AnimaticaError, match=f"{name}: damaged.*get the text model again"):
        MiniLM(model_copy)


@pytest.mark.parametrize("name", ["model.safetensors", "vocab.txt"])
def test_a_missing_file_or_a_web_page_is_named(model_copy, name):
    (model_copy / name).write_text("<html><body>Please sign in</body></html>\n")
    with pytest.raises(AnimaticaError, match=f"{name}: damaged"):
        MiniLM(model_copy)
    (model_copy / name).unlink()
    with pytest.raises(AnimaticaError, match=f"{name}: cannot read it"):
        MiniLM(model_copy)


def test_weights_that_are_not_numbers_give_no_vectors(model_copy):
    with (model_copy / "model.safetensors").open("rb+") as file:
        file.seek(60_000_000)
        file.write(b"\xff" * 4096)
    with pytest.raises(AnimaticaError, match="safetensors: damaged"):
        MiniLM(model_copy).encode(["walk"])
