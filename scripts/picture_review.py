"""Retakes the pictures of the review page in docs/, from example walks with planted flaws."""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import animatica
from animatica.synthesis import example_walk

ROOT = Path(__file__).resolve().parents[1]
_FLAWS = {"pop": 45, "jitter": 5, "root_jump": 0.2, "foot_slide": 0.12, "floor_penetration": 0.1}
_TAKES = 9


def write_shoot(folder: Path) -> None:
    """Write walks of several lengths, each with up to two flaws."""
    sys.path.insert(0, str(ROOT))
    planter = importlib.import_module("tests.support.flaws").Planter
    for number in range(_TAKES):
        clip = example_walk(seconds=4 + number % 4)
        for method, size in list(_FLAWS.items())[number % 6 :][:2]:
            flaw = getattr(planter(clip, number), method)(size)
            clip = flaw.clip if flaw else clip
        animatica.write(clip, folder / f"day{1 + number // 5}/walk_{number + 1:02d}.bvh")
    (folder / "call sheet.txt").write_text("no motion")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        shoot, report = Path(scratch, "shoot"), Path(scratch, "page.html")
        write_shoot(shoot)
        animatica.run("clean", shoot, Path(scratch, "out"), report=report)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 720})
        page.goto(report.as_uri())
        page.click("text=walk_01")
        page.wait_for_selector("#steps li")
        page.click("#defects tr:last-child")
        page.fill("#note-text", "Reads well now")
        page.click("#add-note")
        page.click("#approve")
        page.screenshot(path=ROOT / "docs/review-take.png")
        page.click("#back")
        page.click("th >> text=Worst defect")
        page.set_viewport_size({"width": 1440, "height": 460})
        page.screenshot(path=ROOT / "docs/review-table.png")


if __name__ == "__main__":
    main()
