"""A delivery's page in a real Chromium: from its file, and from `animatica review`."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

import animatica
from animatica import check, read, write
from animatica.cleanup.memory.store import RepairMemory
from animatica.cli import main

from ..support.clips import max_joint_distance
from ..support.deliveries import GOOD, files_under, popped, write_delivery, write_review
from ..support.processes import ROOT

pytestmark = pytest.mark.extras
ODD = '<img src=x onerror=alert(1)> "data" #%3F &amp; 走る.json'
expect.set_options(timeout=60_000)


@pytest.fixture
def report(page):
    """The page that `clean` writes for the small delivery, opened offline."""
    write_delivery()
    write(popped(20, degrees=90), Path("in", ODD))
    main(["clean", "in", "-o", "out", "--keep-tree", "--report", "a #1%.html"])
    page.context.set_offline(True)
    page.goto(Path("a #1%.html").absolute().as_uri())
    yield page
    assert all(url.startswith(("file:", "blob:")) for url in page.requested)


def shown_takes(page):
    return page.locator("#takes tbody tr:visible td:first-child").all_text_contents()


def open_take(page, name):
    page.locator("#takes td").get_by_text(name, exact=True).click()
    expect(page.locator("h1")).to_have_text(name)


def edit(page, name, value):
    page.fill(f"#steps [name={name}]", str(value))
    page.keyboard.press("Tab")


def save(page):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("review.json")
    return {take["file"]: take for take in json.loads(Path("review.json").read_text())["takes"]}


def test_the_table_is_sorted_and_filtered(report):
    assert report.inner_text("#totals") == "5 of 5 takes · 4 pass · 1 error"
    assert "call sheet.txt" in report.text_content("#passed-over")
    report.click("th >> text=Moved (cm)")
    by_distance = [ODD, "day2/walk.json", "shaky.json", "day1/walk.json", "broken.bvh"]
    assert shown_takes(report) == by_distance
    report.click("th >> text=Moved (cm)")
    assert shown_takes(report) == by_distance[::-1]
    report.select_option("#kind-filter", "pop")
    assert shown_takes(report) == ["day2/walk.json", ODD]
    report.fill("#search", "WALK")
    assert shown_takes(report) == ["day2/walk.json"]
    report.select_option("#verdict-filter", "error")
    assert shown_takes(report) == []
    assert len(report.requested) == 1  # no take was loaded for that


def test_a_row_opens_its_own_take_and_keys_go_to_the_next(report):
    report.select_option("#kind-filter", "pop")
    open_take(report, ODD)
    before, after = (report.evaluate(f"clips[{n}].pose(20)") for n in (0, 1))
    assert abs(popped(20, degrees=90).positions()[20] - before).max() < 1e-3
    assert abs(GOOD.positions()[20] - after).max() < 5e-3
    report.keyboard.press("n")
    expect(report.locator("h1")).to_have_text("day2/walk.json")
    expect(report.locator("#next")).to_be_disabled()
    report.keyboard.press("Escape")
    assert len(shown_takes(report)) == 2


def test_a_page_without_its_folder_says_so(report):
    shutil.rmtree("a #1%_takes")
    report.click("text=shaky.json")
    expect(report.locator("#status")).to_contain_text("a #1%_takes, which must be beside the page")


def test_decisions_are_saved_and_clean_replays_them(report):
    open_take(report, "shaky.json")
    edit(report, "strength", 101)
    expect(report.locator("#steps [name=strength]")).to_have_value("1")
    edit(report, "strength", 2.5)
    report.click("#approve")
    report.keyboard.press("Shift+ArrowRight")
    report.keyboard.press("i")
    report.keyboard.press("End")
    report.keyboard.press("o")
    note = "<b>good</b> now, and no pop"  # its letters and spaces are shortcuts outside the field
    report.locator("#note-text").press_sequentially(note)
    report.click("#add-note")
    assert note in report.inner_text("#review-notes")
    report.click("#back")
    open_take(report, "day2/walk.json")
    report.click("#approve")
    report.uncheck("#steps [name=enabled]")
    expect(report.locator("#approve")).to_have_text("Approve")  # what was approved has changed
    report.click("#back")
    open_take(report, ODD)
    report.click("#reject")
    saved = save(report)
    assert saved["shaky.json"]["notes"] == [{"frames": [10, len(GOOD) - 1], "text": note}]

    main(["clean", "in", "-o", "out", "--keep-tree", "--plan", "review.json", "--report", "b.html"])
    assert set(files_under("out")) == {"shaky.json", "day1/walk.json", "day2/walk.json"}
    assert max_joint_distance(read("out/day2/walk.json"), popped()) < 1e-3
    edited = [saved["shaky.json"]["steps"][0] | {"strength": 2.5}]
    for name, plan in (("edited.json", edited), ("default.json", None)):
        write(animatica.clean(read("in/shaky.json"), plan), name)
    written = Path("out/shaky.json").read_bytes()
    assert Path("edited.json").read_bytes() == written != Path("default.json").read_bytes()

    report.goto(Path("b.html").absolute().as_uri())
    assert report.inner_text("#totals").endswith(
        "3 pass · 1 fail · 1 error · 1 approved · 1 rejected"
    )
    open_take(report, "day2/walk.json")
    expect(report.locator("#steps [name=enabled]")).not_to_be_checked()
    assert save(report).keys() == saved.keys()


def test_a_saved_review_is_opened_again_to_carry_on(report):
    open_take(report, "shaky.json")
    edit(report, "strength", 3)
    report.fill("#note-text", "typed, but never added")
    report.click("#back")
    saved = save(report)
    assert saved["shaky.json"]["notes"][0]["text"] == "typed, but never added"
    report.reload()
    report.set_input_files("#review-file", "review.json")
    expect(report.locator("#status")).to_contain_text("1 of its 1 takes")
    open_take(report, "shaky.json")
    expect(report.locator("#steps [name=strength]")).to_have_value("3")
    assert save(report) == saved


def test_a_sub_folders_page_saves_the_whole_deliverys_review(page):
    write_delivery()
    write_review({"file": "day2/walk.json", "decision": "approved"}, {"file": "walk.json"})
    main(["clean", "in/day2", "-o", "out", "--plan", "review.json", "--report", "page.html"])
    page.goto(Path("page.html").absolute().as_uri())
    open_take(page, "day2/walk.json")
    page.click("#reject")
    decisions = {file: take["decision"] for file, take in save(page).items()}
    assert decisions == {"day2/walk.json": "rejected", "walk.json": "undecided"}


def test_many_clips_get_a_row_each_in_one_file(page):
    animatica.preview([GOOD[: 10 + n].named(f"Clip {n}") for n in range(30)], "page.html")
    page.goto(Path("page.html").absolute().as_uri())
    assert (len(shown_takes(page)), os.listdir()) == (30, ["page.html"])
    open_take(page, "Clip 29")
    assert page.evaluate("clips[0].frames") == 39


@contextmanager
def reviewing(*flags):
    """Run `animatica review in`, and yield the URL that it prints."""
    command = [sys.executable, "-m", "animatica", "review", "in", *flags]
    options = {"env": os.environ | {"PYTHONPATH": str(ROOT)}, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **options) as server:
        try:
            yield next(line.split()[1] for line in server.stdout if line.startswith("Open"))
        finally:
            server.kill()


def test_the_served_page_replays_an_edit_and_writes_what_is_approved(page):
    write_delivery()
    status, output = page.locator("#status"), Path("in_approved/day2/walk.json")
    with reviewing("--keep-tree") as url:
        page.goto(url)
        open_take(page, "day2/walk.json")
        assert "#" not in page.url
        page.uncheck("#steps [name=enabled]")
        expect(page.locator("#verdict")).to_have_text("fail")
        assert "Defects\t1\t1" in page.inner_text("#figures")
        page.check("#steps [name=enabled]")
        edit(page, "last", 52)
        expect(status).to_have_text("Replayed")
        assert not output.exists()
        page.click("#approve")
        expect(status).to_contain_text("Wrote")
        assert not check(read(output))
        assert abs(read(output).positions()[51] - page.evaluate("clips[1].pose(51)")).max() < 1e-4
        (remedy,) = RepairMemory(Path("in_approved/memory.sqlite")).remedies()
        assert remedy.margins == (0, 2 / 30)
    written = output.read_bytes()
    main(["clean", "in", "-o", "again", "--keep-tree", "--plan", "in_approved/review.json"])
    assert Path("again/day2/walk.json").read_bytes() == written

    with reviewing("--keep-tree") as url:
        page.goto(url)
        open_take(page, "day2/walk.json")
        expect(page.locator("#approve")).to_have_text("Approved")
        expect(page.locator("#steps [name=last]")).to_have_value("52")
        page.click("#reject")
        expect(status).to_have_text("Saved")
        assert not output.exists()
        assert not RepairMemory(Path("in_approved/memory.sqlite")).remedies()
        write(GOOD, "in/day2/walk.json")
        page.click("#approve")
        expect(status).to_contain_text("has changed since it was read")
        expect(page.locator("#reject")).to_have_text("Rejected")


def test_the_server_gives_nothing_without_this_runs_token(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(popped(), "in/secret.json")
    with reviewing() as url, requests.Session() as client:
        client.trust_env = False
        base, _, token = url.partition("/#")
        take, approval = f"{base}/api/takes/0", {"file": "../a.json", "decision": "approved"}
        assert base.startswith("http://127.0.0.1:")
        assert "secret" not in client.get(base).text
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert client.get(f"{base}/api/page", headers=headers).status_code == 403
            assert client.post(take, json=approval, headers=headers).status_code == 403
        assert not files_under("in_approved")
        client.headers["Authorization"] = f"Bearer {token}"
        wrong = approval | {"steps": [{"op": "smooth", "joints": ["Tail"]}]}
        assert "'Tail'" in client.post(take, json=wrong).json()["error"]
        assert client.get(f"{base}/api/takes/1").status_code == 400
        assert client.post(take, json=approval).ok
    assert set(files_under("in_approved")) == {"secret.json", "review.json", "memory.sqlite"}
