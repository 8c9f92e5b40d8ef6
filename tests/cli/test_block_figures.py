"""Characters whose limbs have one bone, in files."""

import json

import numpy as np
import pytest

from animatica import read
from animatica.body.humanoid import Humanoid
from animatica.body.humanoid.roles import ARM

from ..support import characters, rigs, toys

ROLES = {role: role for role, *_ in toys.toy_rows()}


@pytest.mark.parametrize("on_a_root", [False, True])
@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_it_walks_on_the_floor_and_gives_its_walk_back(scene, command, suffix, on_a_root):
    characters.character(toys.blender_rows("hanging", on_a_root=on_a_root), helpers=["root"])
    characters.save_glb(command.folder / "toy.glb")
    assert command("retarget", "walk.json", "--to", "toy.glb", "-o", f"a.{suffix}").code == 0
    assert command("retarget", f"a.{suffix}", "--to", "smplx", "-o", "back.json").code == 0
    walk, back = read("walk.json"), read("back.json")
    arms = [np.diff(c.positions(Humanoid.of(c).limbs(ARM)[:, ::2]), axis=2) for c in (walk, back)]
    assert np.linalg.norm(arms[0] - arms[1], axis=-1).mean() < 0.1
    rigs.open_file(command.folder / f"a.{suffix}")
    skin = np.hstack(list(characters.skin_points(range(2, 60, 3)).values()))
    assert np.abs(skin[..., 2].min(axis=1)).max() < 0.015


def test_its_roles_are_shown_saved_and_taken_from_a_map(scene, command):
    characters.character(toys.blender_rows())
    characters.save_glb(command.folder / "toy.glb")
    done = command("info", "toy.glb", "--json", "--save-roles", "roles.json")
    assert json.loads(done.out)["humanoid"] == ROLES
    assert "upperLeg   leftUpperLeg " in command("info", "toy.glb").out
    words = ("retarget", "walk.json", "--to", "toy.glb", "--to-roles", "roles.json", "-o", "a.json")
    assert command(*words).code == 0
    assert (
        command("retarget", "a.json", "--roles", "roles.json", "--to", "g1", "-o", "a.csv").code
        == 0
    )
    for verb in (["check"], ["clean", "-o", "b.json"], ["send", "-o", "b.json"]):
        assert command(*verb, "a.json", "--roles", "roles.json").code in (0, 3)
