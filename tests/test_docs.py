"""The commands, snippets and files in the docs are run as they stand, and their links followed."""

import json
import re
import shlex
import shutil
from itertools import islice

import pytest

import animatica
from animatica.blender.builder import add_example
from animatica.cli import main
from animatica.synthesis import example_walk
from animatica.video.beats import Beats

from .support import video_files
from .support.humanoid_robots import Build, write_robot
from .support.processes import ROOT

pytestmark = pytest.mark.extras
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def files(tmp_path_factory, data):
    folder, walk = tmp_path_factory.mktemp("docs"), example_walk()
    for name in ("hero.fbx", "take.bvh", "dance.bvh", "capture.bvh", "clips/a.bvh"):
        animatica.write(walk, folder / name)
    animatica.write(walk, folder / "walk.bvh", fps=120)
    write_robot(folder / "robot.xml", Build())
    video_files.write_video(
        folder / "clip.mp4", islice(video_files.read_pictures(data / "video/tennis.mp4"), 8)
    )
    pair = islice(video_files.read_pictures(data / "video/outdoor_pair.mp4"), 105, 113)
    video_files.write_video(folder / "duel.mp4", pair)
    shutil.copy(data / "characters/cesium_man.glb", folder / "knight.glb")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.stem)
def test_what_a_page_shows_works(
    page, files, scene, pose_model, small_library, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setattr("animatica.cli.verbs.fetch_pose_model", lambda: pose_model)
    add_example()
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "json":
            use_as_a_file(text, tmp_path / "files/shown.json")
        for line in text.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            # The downloads have tests of their own, and the library has clips already.
            if program == "animatica" and words != ["serve"] and words[:2] != ["library", "get"]:
                assert main(words) == 0, line


def use_as_a_file(text, path):
    path.write_text(text)
    kind = json.loads(text).get("format")
    if kind is None:
        assert Beats.parse(json.loads(text), 100).fists
        return
    words = {
        "animatica-shot": ["send", path],
        "animatica-plan": ["clean", "take.bvh", "--plan", path],
        "animatica-roles": ["retarget", "take.bvh", "--to", "g1", "--roles", path],
        "animatica-review": ["clean", "take.bvh", "--plan", path],
        "animatica-limits": ["clean", "take.bvh", "--limits", path],
    }
    assert main([*map(str, words[kind]), "-o", "out.json"]) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8") if anchor else "# ", re.M)
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
            link
        )


def test_every_verb_and_flag_is_in_the_docs(capsys):
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    main(["--help"])
    verbs = re.findall(r"^    (\w+)", capsys.readouterr().out, re.M)
    assert "capture" in verbs
    main(["library", "--help"])
    verbs += [
        f"library {verb}" for verb in re.findall(r"^    (\w+)", capsys.readouterr().out, re.M)
    ]
    for verb in verbs:
        main([*verb.split(), "--help"])
        flags = set(re.findall(r"--[a-z-]+[a-z]", capsys.readouterr().out.partition("\n\n")[0]))
        assert not [word for word in (f"animatica {verb}", *flags) if word not in manual]


def test_every_path_in_the_architecture_exists():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = set(re.findall(r"`([\w.]+/[\w./]*|\w+\.py)`", text))
    assert {"solve/foot_lock.py", "synthesis/graph/", "notes.py", "tests/test_layout.py"} <= paths
    folders = (ROOT, ROOT / "animatica")
    assert not [path for path in paths if not any((top / path).exists() for top in folders)]
