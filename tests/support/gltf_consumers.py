"""Programs other than ours and Blender that read glTF: the Khronos validator and three.js."""

import json
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

from .processes import run

_VALIDATE = """
const fs = require("fs"), path = require("path"), file = process.argv[1];
const beside = uri => path.join(path.dirname(file), decodeURIComponent(uri));
const externalResourceFunction = async uri => new Uint8Array(fs.readFileSync(beside(uri)));
require("gltf-validator")
  .validateBytes(new Uint8Array(fs.readFileSync(file)), {externalResourceFunction, maxIssues: 0})
  .then(report => console.log(JSON.stringify(report.issues)));
"""

_PLAY = """
import fs from "fs";
import {AnimationMixer, LoopOnce, Quaternion, Vector3} from "three";
import {GLTFLoader} from "three/addons/loaders/GLTFLoader.js";

const [file, ...wanted] = process.argv.slice(1), data = fs.readFileSync(file);
const loader = new GLTFLoader().register(() => ({name: "bare", loadTexture: async () => null}));
const gltf = await loader.parseAsync(new Uint8Array(data).buffer, "");
const nodes = {}, takes = {};
gltf.scene.traverse(node => { nodes[node.userData.name] = node; });
for (const clip of gltf.animations) {
  const mixer = new AnimationMixer(gltf.scene), action = mixer.clipAction(clip);
  action.setLoop(LoopOnce).play().clampWhenFinished = true;
  const frames = Math.round(clip.duration * clip.userData.fps), poses = [];
  for (let frame = 0; frame <= frames; frame++) {
    mixer.update(frame && 1 / clip.userData.fps);
    poses.push(wanted.map(name => [
      ...nodes[name].getWorldPosition(new Vector3()),
      ...nodes[name].getWorldQuaternion(new Quaternion()),
    ]));
  }
  mixer.stopAllAction();
  takes[clip.name] = {poses, extras: clip.userData};
}
console.log(JSON.stringify(takes));
"""


def _node(package, *arguments):
    if not shutil.which("node") or not Path(sys.prefix, "node_modules", package).exists():
        pytest.skip("needs Node.js and npm when `make` sets up")
    done = run("node", *arguments, cwd=sys.prefix)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def validator_issues(path):
    """The Khronos validator's report: `numErrors`, `numWarnings` and `messages`."""
    return _node("gltf-validator", "-e", _VALIDATE, Path(path).absolute())


def played_in_three_js(path, names):
    """Each take of a GLB by name: the nodes' world `positions`, `rotations`, and its `extras`."""
    takes = _node("three", "--input-type=module", "-e", _PLAY, Path(path).absolute(), *names)
    for take in takes.values():
        poses = np.array(take.pop("poses"))
        take |= {"positions": poses[..., :3], "rotations": poses[..., 3:]}
    return takes


def split(path):
    """A file's JSON, and its binary chunk if it is a GLB."""
    data = Path(path).read_bytes()
    if not data.startswith(b"glTF"):
        return json.loads(data), b""
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[20:end]), data[end + 8 :]
