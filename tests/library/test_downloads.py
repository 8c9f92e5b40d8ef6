"""Downloads from a real server on loopback and from folders, and the starter set's tables."""

import hashlib
import random
import shutil
import threading
import time
from collections import Counter
from dataclasses import replace
from urllib.parse import unquote

import pytest

import animatica
from animatica import AnimaticaError, Progress
from animatica.errors import Cancelled
from animatica.library import downloads
from animatica.library.downloads import PACKS, STARTER, TEXT_MODEL, Pack, PinnedFile, fetch
from animatica.library.starter import starter_clips

from ..support.servers import Scripted, dead_url

SMALL, LARGE = "owner/repo/commit/a walk #1.bvh", "owner/repo/commit/set/takes.glb"
CONTENT = {SMALL: b"HIERARCHY\r\n", LARGE: random.Random(0).randbytes(300_000)}
PINS = [PinnedFile(p, len(data), hashlib.sha256(data).hexdigest()) for p, data in CONTENT.items()]
PACK = Pack("clips", dead_url(), tuple(PINS))


def host(answer_large=None, content=CONTENT):
    """A server of `content`. `answer_large`, given the handler, answers for LARGE instead."""

    def script(handler, _):
        path = unquote(handler.path)[1:]
        if path == LARGE and answer_large:
            answer_large(handler)
        else:
            handler.reply(200, content[path])

    return Scripted(script=script)


def stall(handler):
    handler.reply(200, CONTENT[LARGE][:100_000], Content_Length=300_000)
    handler.server.closing.wait(30)


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write_files(folder, content):
    for path, data in content.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


def test_files_come_from_the_packs_host_with_progress(tmp_path):
    fractions = []
    progress = Progress(lambda fraction, _: fractions.append(fraction))
    with host() as server:
        assert fetch(replace(PACK, host=server.url), tmp_path, None, progress) == 2
    assert files_in(tmp_path) == CONTENT
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert len(set(fractions)) > 5


def test_a_redirect_is_followed(tmp_path):
    with (
        host() as storage,
        host(lambda handler: handler.reply(302, b"", Location=f"{storage.url}/{LARGE}")) as server,
    ):
        fetch(PACK, tmp_path, f"{server.url}/", Progress())
    assert files_in(tmp_path) == CONTENT


@pytest.mark.parametrize(
    ("status", "body", "length", "message"),
    [
        (200, bytes(300_000), 300_000, "SHA-256 differs; try again"),
        (200, bytes(300_001), 300_001, "longer than the expected 300,000 bytes"),
        (200, bytes(1000), 300_000, "cut off.*; try again"),
        (200, bytes(1000), None, "cut off after 1,000 of 300,000 bytes"),
        (200, b"", 0, "cut off after 0 of"),
        (404, b"Not Found", 9, "HTTP 404; check the address"),
        (429, b"", 0, "HTTP 429; try again later"),
        (503, b"", 0, "HTTP 503; try again later"),
    ],
    ids=["wrong hash", "too long", "cut off", "no length", "empty", "404", "429", "503"],
)
def test_a_bad_reply_leaves_no_file_and_the_next_call_resumes(
    tmp_path, status, body, length, message
):
    with (
        host(lambda handler: handler.reply(status, body, Content_Length=length)) as server,
        pytest.raises(AnimaticaError, match=rf"takes\.glb: .*{message}"),
    ):
        fetch(PACK, tmp_path, server.url, Progress())
    assert files_in(tmp_path) == {SMALL: CONTENT[SMALL]}
    with host() as server:
        assert fetch(PACK, tmp_path, server.url, Progress()) == 1
    assert len(server.requests) == 1
    assert files_in(tmp_path) == CONTENT


def test_an_endless_reply_is_refused(tmp_path):
    def endless(handler):
        handler.reply(200, b"", Content_Length=None)
        while not handler.server.closing.is_set():
            handler.wfile.write(bytes(1 << 16))

    with host(endless) as server, pytest.raises(AnimaticaError, match="longer than"):
        fetch(PACK, tmp_path, server.url, Progress())


def test_an_address_that_does_not_work_is_explained(tmp_path):
    with pytest.raises(AnimaticaError, match="cannot reach the server; check the network"):
        fetch(PACK, tmp_path, dead_url(), Progress())
    with pytest.raises(AnimaticaError, match="not a usable address"):
        fetch(PACK, tmp_path, "no/scheme", Progress())
    with host() as server, pytest.raises(AnimaticaError, match="no secure connection"):
        fetch(PACK, tmp_path, server.url.replace("http:", "https:"), Progress())
    assert not files_in(tmp_path)


def test_a_silent_server_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "_SILENCE_SECONDS", 0.5)
    with host(stall) as server, pytest.raises(AnimaticaError, match="stalled"):
        fetch(PACK, tmp_path, server.url, Progress())


def test_a_cancel_ends_even_a_stalled_download(tmp_path):
    def cancel_soon(fraction, _):
        if fraction > 0.1:
            threading.Timer(0.1, progress.cancel).start()

    progress, start = Progress(cancel_soon), time.monotonic()
    with host(stall) as server, pytest.raises(Cancelled):
        fetch(PACK, tmp_path, server.url, progress)
    assert time.monotonic() - start < 10
    assert files_in(tmp_path) == {SMALL: CONTENT[SMALL]}


def test_only_damaged_files_are_fetched_again(tmp_path):
    write_files(tmp_path, CONTENT | {LARGE: bytes(300_000)})
    with host() as server:
        assert fetch(PACK, tmp_path, server.url, Progress()) == 1
    assert files_in(tmp_path) == CONTENT
    assert fetch(PACK, tmp_path, dead_url(), Progress()) == 0


def test_a_destination_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "taken").write_text("a file")
    with host() as server, pytest.raises(AnimaticaError, match=r"taken.*cannot write it"):
        fetch(PACK, tmp_path / "taken", server.url, Progress())


def test_a_folder_is_checked_as_a_download_is(tmp_path):
    source, destination = tmp_path / "source", tmp_path / "destination"
    with pytest.raises(AnimaticaError, match="is missing; give the folder that holds owner"):
        fetch(PACK, destination, source, Progress())
    write_files(source, CONTENT | {LARGE: bytes(300_000)})
    with pytest.raises(AnimaticaError, match="SHA-256 differs"):
        fetch(PACK, destination, source, Progress())
    assert fetch(PACK, destination, write_files(source, CONTENT), Progress()) == 1
    assert files_in(destination) == files_in(source) == CONTENT


def test_a_flat_pack_comes_from_either_layout(tmp_path):
    flat = {pin.name: CONTENT[pin.path] for pin in PINS}
    for name, content in (("nested", CONTENT), ("flat", flat)):
        source, destination = write_files(tmp_path / name, content), tmp_path / f"from {name}"
        assert fetch(replace(PACK, is_flat=True), destination, source, Progress()) == 2
        assert files_in(destination) == flat


def test_the_real_text_model_matches_its_pins(text_model, tmp_path):
    assert fetch(PACKS["text-model"], tmp_path, text_model, Progress()) == 2
    sizes = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    shutil.rmtree(tmp_path)  # pytest would keep the 91 MB
    assert sorted(sizes) == ["model.safetensors", "vocab.txt"]
    assert sum(sizes.values()) == TEXT_MODEL.size


def test_the_real_starter_set_matches_its_pins(starter_files, tmp_path):
    content = files_in(starter_files)
    with host(content=content) as server:
        assert fetch(PACKS["starter"], tmp_path, server.url, Progress()) == 72
    assert files_in(tmp_path) == content


def test_every_starter_clip_is_pinned_labelled_and_credited():
    clips = starter_clips()
    sources = Counter(clip.source for clip in clips)
    assert sources == {"ACCAD": 69, "Quaternius": 42, "Mesh2Motion": 32}
    assert len({(clip.path, clip.action) for clip in clips}) == len(clips)
    assert len({clip.label for clip in clips}) == len(clips)
    pinned = {file.path for file in STARTER.files}
    for clip in clips:
        assert clip.path in pinned
        assert clip.label.islower()
        assert clip.source in clip.credit
        if clip.source == "ACCAD":
            assert "creativecommons.org/licenses/by/3.0" in clip.credit
            assert "changed" in clip.credit


@pytest.mark.slow
def test_every_starter_clip_can_be_read(starter_files):
    for clip in starter_clips():
        assert len(animatica.read(starter_files / clip.path, action=clip.action or None)) > 1
