"""The review page, in a real Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

import animatica
from animatica import Skeleton, write
from animatica.cli import main
from animatica.motion import quat

from ..cleanup.test_defects import WALK, WALKS
from ..cleanup.test_plans import POPPED

pytestmark = pytest.mark.extras

# Counts the canvas's pixels of one colour, and gives their mean x as a fraction of its width.
FIND_COLOUR = """([r, g, b]) => {
  const canvas = document.querySelector("canvas"), {width, height} = canvas;
  const pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
  let [count, x] = [0, 0];
  for (let n = 60 * 4 * width; n < pixels.length; n += 4) {
    if (pixels[n] == r && pixels[n + 1] == g && pixels[n + 2] == b) count++, x += (n / 4) % width;
  }
  return [count, x / count / width];
}"""
FIRST, SECOND, HIGH = (0x6C, 0xB8, 0xFF), (0x6F, 0xDC, 0x9B), (0xFF, 0x54, 0x68)


@pytest.fixture
def open_page(page, tmp_path):
    """A function that opens page.html offline. The page must fetch nothing."""

    def open_it():
        page.context.set_offline(True)
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_it
    assert len(page.requested) == 1


@pytest.fixture
def report(open_page):
    """The page that `clean` writes for a walk with one pop, on frame 50."""
    write(POPPED, "popped.json")
    assert main(["clean", "popped.json", "-o", "a.json", "--report", "page.html"]) == 0
    return open_page()


def shown_frame(page):
    return int(page.inner_text("#frame").split()[1])


def test_two_clips_side_by_side_or_ghosted(report):
    assert report.evaluate(FIND_COLOUR, FIRST)[1] == pytest.approx(0.25, abs=0.05)
    assert report.evaluate(FIND_COLOUR, SECOND)[1] == pytest.approx(0.75, abs=0.05)
    report.keyboard.press("g")
    assert report.evaluate(FIND_COLOUR, SECOND)[1] == pytest.approx(0.5, abs=0.05)
    assert "Defects\t1\t0" in report.inner_text("#figures")
    assert "interpolate on LeftUpperArm" in report.inner_text("#steps")


def test_a_defect_is_marked_on_the_timeline_and_the_joint(report):
    assert report.evaluate(FIND_COLOUR, HIGH)[0] == 0
    for go in (
        lambda: report.click(".mark"),
        lambda: report.click("#defects .high"),
        lambda: report.keyboard.press("]"),
    ):
        report.keyboard.press("Home")
        go()
        assert shown_frame(report) == 50
    count, across = report.evaluate(FIND_COLOUR, HIGH)
    assert count > 50
    assert across == pytest.approx(0.25, abs=0.08)


def test_playing_and_scrubbing(report):
    for key, expected in (
        ("ArrowRight", 1),
        ("Shift+ArrowRight", 11),
        ("End", len(WALK) - 1),
        ("Home", 0),
    ):
        report.keyboard.press(key)
        assert shown_frame(report) == expected
    report.click("#scrub")
    middle = shown_frame(report)
    assert middle == pytest.approx(len(WALK) / 2, abs=2)
    report.click("#play")
    expect(report.locator("#frame")).not_to_contain_text(f"Frame {middle} ")
    report.keyboard.press("Space")
    stopped = shown_frame(report)
    report.wait_for_timeout(150)
    assert (shown_frame(report), report.inner_text("#play")) == (stopped, "Play")


def test_orbit_and_zoom(report):
    first = report.evaluate(FIND_COLOUR, FIRST)
    report.mouse.move(300, 200)
    report.mouse.down()
    report.mouse.move(450, 230, steps=3)
    report.mouse.up()
    turned = report.evaluate(FIND_COLOUR, FIRST)
    assert turned != first
    for _ in range(3):
        report.keyboard.press("-")
    assert report.evaluate(FIND_COLOUR, FIRST)[0] < turned[0] / 2


def test_the_page_holds_the_clips_positions_whatever_their_rates(open_page):
    animatica.preview([WALK, WALKS[120]], "page.html")
    page = open_page()
    for number, clip in enumerate((WALK, WALKS[120])):
        pose = page.evaluate(f"clips[{number}].pose(clips[{number}].frameAt(2))")
        assert abs(clip.positions()[2 * round(clip.fps)] - pose).max() < 1e-4


def test_markup_in_names_and_notes_is_shown_as_text(open_page):
    text = '</script><img src=x onerror=alert(1)> "data" /* page.js */ <!--'
    names = [text if name == "LeftUpperArm" else name for name in WALK.skeleton.names]
    skeleton = Skeleton(names, WALK.skeleton.parents, WALK.skeleton.offsets)
    animatica.preview(POPPED.replace(skeleton=skeleton).named(text).noting(text), "page.html")
    page = open_page()
    assert page.inner_text("h1") == page.inner_text("#notes") == text
    assert text in page.inner_text("#defects")


@pytest.mark.parametrize(
    ("words", "labels"),
    [
        ("check walk.json --report", ["walk.json"]),
        ("send walk.json -o take.json --samples 2 --report", ["Reference", "Take 1", "Take 2"]),
        ("preview walk.json walk.json -o", ["walk.json"] * 2),
    ],
)
def test_each_verb_writes_a_page_with_its_clips_labels(open_page, words, labels):
    write(WALK, "walk.json")
    assert main([*words.split(), "page.html"]) == 0
    assert open_page().locator("#figures th").all_inner_texts()[1:] == labels


def test_a_robots_shapes_are_drawn_where_its_links_are(open_page):
    write(clip := animatica.retarget(WALK, "g1"), "walk.csv")
    assert main(["check", "walk.csv", "--report", "page.html"]) in (0, 1)
    page = open_page()
    drawn = page.evaluate(
        "clips[0].shapes.map((shape) => clips[0].shapeCentres(shape, 20, clips[0].pose(20)))"
    )
    hand = clip.skeleton.index("left_wrist_yaw_skel")
    (ends,) = (
        at for at, s in zip(drawn, clip.skeleton.robot.shapes, strict=True) if s.joint == hand
    )
    position, rotation = (each[20] for each in clip.world(hand))
    expected = position + quat.rotate(rotation, np.array([[0, 0, 0.07], [-0.02, 0, 0.15]]))
    assert np.allclose(ends, expected, atol=1e-3)
    picture = "view.draw(0, false, true), view.canvas.toDataURL()"
    assert page.evaluate(picture) != page.evaluate(f"clips[0].shapes = [], {picture}")
