"""`animatica mcp`, through the SDK's own client over stdio."""

import base64
import io
import json
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from PIL import Image

from animatica import check, read, write
from animatica.cli import main

from ..support.clips import max_joint_distance
from ..support.deliveries import GOOD, jittery, popped, write_delivery, write_review
from ..support.processes import ROOT

pytestmark = pytest.mark.extras
TAKE = "in/day2/walk.json"  # with a pop in LeftUpperArm on frame 50
FIX = {"op": "interpolate", "joints": ["LeftUpperArm"], "frames": [50, 50]}


class Agent:
    """The client's calls as plain functions, on a server that was started on `folder`."""

    def __init__(self, portal, client, folder):
        self._portal, self._client, self.folder = portal, client, folder
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def call(self, name, **arguments):
        return self._portal.call(self._client.call_tool, name, arguments)

    def result(self, name, **arguments):
        answer = self.call(name, **arguments)
        assert not answer.is_error, answer.content[0].text
        assert json.loads(answer.content[0].text) == answer.structured_content
        return answer.structured_content

    def error(self, name, **arguments):
        answer = self.call(name, **arguments)
        assert answer.is_error
        return answer.structured_content["error"]


@contextmanager
def connected(folder, mode):
    words = ["-m", "animatica", "mcp", str(folder)]
    server = StdioServerParameters(command=sys.executable, args=words, cwd=ROOT)
    client = Client(server, mode=mode, read_timeout_seconds=120)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client, folder)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    top = tmp_path_factory.mktemp("agent")
    write_delivery(top / "root/in")
    write(GOOD, top / "root-beside/private.json")
    with connected(top / "root", "auto") as agent:
        yield agent


def picture(answer):
    (image,) = [block for block in answer.content if block.type == "image"]
    return np.array(Image.open(io.BytesIO(base64.b64decode(image.data)), formats=["PNG"]))


def red_in_the_poses(pixels):
    return int((np.abs(pixels[70:550].astype(int) - (0xE0, 0, 0x20)).sum(axis=2) < 40).sum())


def test_an_agent_checks_plans_repairs_and_looks(agent):
    checked = agent.result("check", input=TAKE)
    assert (checked["verdict"], checked["figures"]["pop"]) == ("fail", 1)
    (assignment,) = agent.result("plan", input=TAKE)["assignments"]
    assert assignment["defect"] == checked["defects"][0]
    done = agent.result(
        "repair", input=TAKE, output="a.bvh", steps=assignment["suggested_steps"][:1]
    )
    assert (done["before"]["defects"], done["after"]["defects"], done["verdict"]) == (1, 0, "pass")
    assert max_joint_distance(read(agent.folder / "a.bvh"), GOOD) < 0.005

    before, after = agent.call("look", input=TAKE), agent.call("look", input="a.bvh", compare=TAKE)
    assert 50 in before.structured_content["frames_shown"]
    assert red_in_the_poses(picture(before)) > 50
    assert red_in_the_poses(picture(after)) == 0
    of_a_foot = picture(agent.call("look", input=TAKE, joints=["LeftFoot"]))
    assert (of_a_foot != picture(before))[600:].any()
    assert "'Tail'" in agent.error("look", input=TAKE, joints=["Tail"])
    near = agent.result("look", input=TAKE, frames=[47, 54])
    assert near["frames_shown"] == list(range(47, 55))


def test_a_client_of_the_earlier_protocol_works_too(tmp_path):
    write(popped(), tmp_path / "a.json")
    with connected(tmp_path, "legacy") as agent:
        assert agent.result("clean", input="a.json", output="b.json")["verdict"] == "pass"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"op": "__import__('os')"}, "steps[0].op: "),
        ({"code": "print(1)"}, "'code' was unexpected"),
        ({"force": True}, "'force' was unexpected"),
        ({"strength": 2}, "step 1: 'strength' is not among its keys"),
        (
            {"joints": ["LeftUpperArm", "Head"]},
            "step 1: it changes 'Head', which no assignment has",
        ),
        ({"frames": [10, 50]}, "step 1: frames 10-50 were not assigned"),
        ({"frames": [50, 9999]}, "were not assigned"),
        ({"frames": [500, 501]}, "the take's last frame is 89"),
    ],
)
def test_a_plan_beyond_its_assignment_is_refused_whole(agent, change, message):
    assert message in agent.error("repair", input=TAKE, output="no.bvh", steps=[FIX | change, FIX])
    assert not (agent.folder / "no.bvh").exists()


def test_a_plan_file_is_no_way_round_the_assignments(agent):
    (agent.folder / "plan.json").write_text(json.dumps([{"op": "smooth"}]))
    error = agent.error("clean", input=TAKE, output="no.bvh", plan="plan.json")
    assert "give its steps to `repair`" in error


def test_a_reviewers_note_is_read_and_becomes_an_assignment(agent):
    note = {"frames": [5, 15], "text": "The head is stiff"}
    write_review({"file": "day2/walk.json", "notes": [note]}, path=agent.folder / "review.json")
    (review,) = agent.result("review_notes")["reviews"]
    assert review["takes"] == [{"file": "day2/walk.json", "decision": "undecided", "notes": [note]}]
    steps = [{"op": "smooth", "joints": ["Head"], "frames": [5, 15]}]
    call = {"input": TAKE, "output": "noted.bvh", "steps": steps}
    assert "no assignment has" in agent.error("repair", **call)
    assert len(agent.result("repair", **call, review=review["review"])["steps"]) == 1


def test_the_verbs_are_tools_with_the_commands_flags(agent, capsys):
    withheld = {"help", "json", "trust_scripts", "script", "scheduler", "server", "pose_model"}
    for verb in ("export", "send", "retarget", "loop", "check", "clean", "preview", "info"):
        main([verb, "--help"])
        lines = capsys.readouterr().out.splitlines()
        flags = {line.split("--")[1].split()[0] for line in lines if line.startswith("  -")}
        names = {flag.replace("-", "_") for flag in flags} - withheld
        assert agent.tools[verb].input_schema["properties"].keys() - {"input"} == names
    types = {k: v.get("type") for k, v in agent.tools["clean"].input_schema["properties"].items()}
    wanted = {"jobs": "integer", "fps": "number", "units": "string", "mirror": "boolean"}
    assert wanted.items() <= types.items()
    assert "unexpected" in agent.error("check", input=TAKE, trust_scripts=True)
    result = agent.result("retarget", input=TAKE, output="g1.csv", to="g1", fps=15, up=None)
    assert (result["frames"], result["note_details"][0]["code"] != "") == (45, True)


def test_a_long_batch_comes_back_in_brief(agent):
    for number in range(11):
        write(jittery()[number : number + 12], agent.folder / f"many/{number}.json")
    totals = agent.result("export", input="many", output="exported", format="bvh")
    assert (totals["written"], "notes" in totals["results"][0]) == (11, False)


def test_no_path_leads_out_of_the_servers_folder(agent):
    outside = agent.folder.with_name("root-beside")
    private, links = outside / "private.json", agent.folder / "links"
    links.mkdir()
    (links / "private.json").symlink_to(private)
    (agent.folder / "door").symlink_to(outside)
    (agent.folder / "trap").mkdir()
    (agent.folder / "trap/walk.json").symlink_to(outside / "new.json")
    shot = {"format": "animatica-shot", "segments": [{"type": "reference", "file": str(private)}]}
    (agent.folder / "shot.json").write_text(json.dumps(shot))
    calls = [
        ("info", {"input": str(private)}),
        ("check", {"input": "../root-beside/missing.json"}),
        ("look", {"input": TAKE, "compare": "door/private.json"}),
        ("check", {"input": TAKE, "csv": "door/table.csv"}),
        ("check", {"input": TAKE, "roles": str(private)}),
        ("clean", {"input": TAKE, "output": "b.json", "memory": "../memory.sqlite"}),
        ("export", {"input": "in", "output": "door/out"}),
        ("retarget", {"input": TAKE, "output": "b.json", "to": str(private)}),
        ("send", {"input": "shot.json", "output": "b.json"}),
        ("review_notes", {"input": "door"}),
    ]
    for name, arguments in calls:
        assert "outside the folders" in agent.error(name, **arguments), arguments
    for arguments in ({"input": "links", "output": "c"}, {"input": "in/day1", "output": "trap"}):
        assert "outside the folders" in agent.result("clean", **arguments)["results"][0]["error"]
    assert [path.name for path in outside.iterdir()] == ["private.json"]


def test_a_file_that_needs_blender_is_repaired_in_the_servers_folder(agent):
    write(popped(), agent.folder / "take.fbx")
    agent.result("repair", input="take.fbx", output="take.glb", steps=[FIX])
    assert not check(read(Path(agent.folder, "take.glb")))
