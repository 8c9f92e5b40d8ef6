"""`animatica library`, and `send --prompt` with no server."""

import functools
import http.server
import threading
from pathlib import Path

import pytest

import animatica


@pytest.fixture
def empty_library(tmp_path, monkeypatch):
    monkeypatch.setenv("ANIMATICA_LIBRARY", str(tmp_path / "library"))


def test_add_list_label_search_and_remove(command, empty_library):
    Path("labels.tsv").write_text("file\tdescription\nwalk.json\ta calm stroll\n")
    Path("broken.bvh").write_text("HIERARCHY")
    done = command("library", "add", ".", "--labels", "labels.tsv")
    assert (done.code, done.out) == (1, "Indexed 1 file, 1 failed; the library has 1 clip\n")
    assert done.err.startswith("error: ")
    assert "a calm stroll" in command("library", "list").out

    command.result("library", "label", "walk", "the hero enters")
    (found,) = command.result("library", "search", "hero")["results"]
    assert found["file"] == str(command.folder / "walk.json")
    assert (found["action"], found["frames"], found["label"]) == ("", [0, 59], "the hero enters")
    assert found["score"] > 0
    assert (
        command.result("library", "search", "--like", "walk.json")["results"][0]["name"] == "walk"
    )
    assert "No label has 'door'" in command("library", "search", "a", "door").err
    assert command("library", "search").code == 2

    assert command.result("library", "remove", ".")["removed"] == 1
    assert Path("walk.json").exists()


def test_a_prompt_with_no_library_says_how_to_get_one(command):
    for length in ([], ["--duration", "60"]):
        done = command("send", "--prompt", "walk", "--to", "soma30", "-o", "take.json", *length)
        assert (done.code, "`animatica library get starter`" in done.err) == (1, True)


def test_a_prompt_gets_the_length_that_it_needs(command, small_library):
    prompt = "walk for 6 seconds, then bow"
    result = command.result("send", "--prompt", prompt, "--to", "smplx", "-o", "take.json")
    assert len(animatica.read("take.json")) == small_library.frames_for(prompt) > 9 * 30
    assert {note["level"] for note in result["note_details"]} == {"info"}


@pytest.mark.slow
def test_the_starter_set_from_a_server_to_a_take_on_a_character(
    command, empty_library, starter_files, text_model, data
):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=starter_files)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        result = command.result("library", "get", "starter", "--from", url)
        server.shutdown()
    assert (result["clips"], result["errors"]) == (143, [])
    again = command.result("library", "get", "starter", "--from", starter_files)
    assert (again["downloaded"], again["indexed"]) == (0, 0)
    command.result("library", "get", "text-model", "--from", text_model)

    best = command.result("library", "search", "freezing cold")["results"][0]
    assert (best["action"], "CC0" in best["credit"]) == ("Shivering", True)
    jump = command.result("send", "--prompt", "jump", "--to", "soma30", "-o", "jump.json")
    assert not any("Jumping Jacks" in note for note in jump["notes"])
    character = data / "characters/cesium_man.glb"
    prompt = "do two jumping jacks, then run"
    command.result("send", "--prompt", prompt, "--to", character, "-o", "take.glb", "--seed=1")
    assert animatica.read("take.glb").root_positions[-1, 2] > 5
    assert command.result("library", "remove", "starter")["removed"] == 143
