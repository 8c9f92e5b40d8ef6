"""Compressed glTF. The package encodes the streams; the filters follow the specification."""

import base64
import json
import sys

import meshoptimizer
import numpy as np
import pytest

from animatica import AnimaticaError, Progress, read, write
from animatica.formats.gltf.document import Document
from animatica.formats.options import ReadOptions
from animatica.synthesis import example_walk
from animatica.tasks.reader import read_takes, run_on_file
from animatica.tasks.worker import Worker

from ..support.clips import max_joint_distance

pytestmark = pytest.mark.extras
EXT, KHR = "EXT_meshopt_compression", "KHR_meshopt_compression"
WALK = example_walk(seconds=1)
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def add_buffer(gltf, data):
    uri = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    gltf["buffers"].append({"uri": uri, "byteLength": len(data)})
    return {"buffer": len(gltf["buffers"]) - 1, "byteLength": len(data)}


def add_view(gltf, name, rows, mode="ATTRIBUTES", **more):
    """Adds a view that holds `rows` only in compressed form, and returns its index."""
    count, stride = len(rows), rows[0].nbytes
    if mode == "ATTRIBUTES":
        data = meshoptimizer.encode_vertex_buffer(rows, count, stride)
    elif mode == "TRIANGLES":
        data = meshoptimizer.encode_index_buffer(rows, count, int(rows.max()) + 1)
    else:
        data = meshoptimizer.encode_index_sequence(rows, count, int(rows.max()) + 1)
    extension = add_buffer(gltf, data) | {"count": count, "byteStride": stride, "mode": mode}
    gltf["buffers"].append({"byteLength": rows.nbytes, "extensions": {name: {"fallback": True}}})
    view = {"buffer": len(gltf["buffers"]) - 1, "byteLength": rows.nbytes}
    gltf["bufferViews"].append(view | {"extensions": {name: extension | more}})
    gltf["extensionsRequired"] = [name]
    return len(gltf["bufferViews"]) - 1


@pytest.fixture
def plain(tmp_path):
    write(WALK, tmp_path / "plain.gltf")
    return json.loads((tmp_path / "plain.gltf").read_text())


@pytest.fixture
def read_gltf(tmp_path):
    def read_json(gltf):
        (tmp_path / "a.gltf").write_text(json.dumps(gltf))
        return read(tmp_path / "a.gltf")

    return read_json


def compressed(gltf, name):
    """The glTF, changed so that every float accessor is compressed with the named extension."""
    document = Document(json.dumps(gltf).encode())
    for index, accessor in enumerate(gltf["accessors"]):
        if accessor["componentType"] == 5126:
            rows = document.accessor(index, WIDTHS[accessor["type"]]).astype("<f4")
            accessor |= {"bufferView": add_view(gltf, name, rows), "byteOffset": 0}
    return gltf


def round_trip_rows(rows, component, width, normalized=False, **extension):
    """The values that we read from an accessor that holds `rows` in compressed form."""
    gltf = {"buffers": [], "bufferViews": []}
    kind = next(kind for kind in WIDTHS if WIDTHS[kind] == width)
    accessor = {"type": kind, "componentType": component, "normalized": normalized}
    view = add_view(gltf, KHR, rows, **extension)
    gltf["accessors"] = [accessor | {"bufferView": view, "count": len(rows)}]
    return Document(json.dumps(gltf).encode()).accessor(0, width)


@pytest.mark.parametrize(("name", "version"), [(EXT, 0), (KHR, 0), (KHR, 1)])
def test_a_compressed_take_is_the_same_take(plain, read_gltf, name, version):
    meshoptimizer.encode_vertex_version(version)
    assert max_joint_distance(WALK, read_gltf(compressed(plain, name))) < 1e-5


def test_blender_opens_a_compressed_character(plain, tmp_path):
    (tmp_path / "a.gltf").write_text(json.dumps(compressed(plain, EXT)))
    with Worker() as worker:
        job = tmp_path / "a.gltf", read_takes, worker, Progress()
        options = {"options": ReadOptions(), "every": False, "as_played": True}
        (clip,), _ = run_on_file(*job, as_scene=True, **options)
    assert max_joint_distance(WALK, clip) < 1e-4


def test_the_quaternion_filter_is_decoded():
    truth = WALK.rotations.reshape(-1, 4)[:, [3, 0, 1, 2]]
    largest = np.abs(truth).argmax(axis=1)[:, None]
    truth = truth * np.sign(np.take_along_axis(truth, largest, axis=1))
    others = np.take_along_axis(truth, (largest + np.arange(1, 4)) % 4, axis=1)
    rows = np.hstack([np.rint(others * 2**0.5 * 32767), 32764 | largest]).astype("<i2")
    assert np.abs(round_trip_rows(rows, 5122, 4, True, filter="QUATERNION") - truth).max() < 1e-4


def test_the_exponential_filter_is_decoded():
    mantissas = np.arange(-15, 15).reshape(-1, 3) * 1001
    rows = (-7 << 24 | mantissas & 0xFFFFFF).astype("<i4")
    assert np.array_equal(round_trip_rows(rows, 5126, 3, filter="EXPONENTIAL"), mantissas / 2**7)


@pytest.mark.parametrize(("component", "kind", "one"), [(5120, "i1", 127), (5122, "<i2", 32767)])
def test_the_octahedral_filter_is_decoded(component, kind, one):
    truth = np.array([[0.6, 0, 0.8], [-0.48, 0.64, 0.6], [0, 0, 1]])
    flat = truth[:, :2] / np.abs(truth).sum(axis=1, keepdims=True)
    rows = np.rint(np.hstack([flat, [[1, 0]] * 3]) * one).astype(kind)
    found = round_trip_rows(rows, component, 4, True, filter="OCTAHEDRAL")
    assert np.abs(found[:, :3] - truth).max() < 2 / one


@pytest.mark.parametrize("mode", ["TRIANGLES", "INDICES"])
@pytest.mark.parametrize(("component", "kind"), [(5123, "<u2"), (5125, "<u4")])
def test_the_index_modes_are_decoded(mode, component, kind):
    indices = np.arange(12, dtype=kind)
    assert np.array_equal(round_trip_rows(indices, component, 1, mode=mode)[:, 0], indices)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"byteLength": 5}, "damaged or cut short"),
        ({"count": 10**9}, "does not fit its size"),
        ({"filter": "QUATERNION"}, "stride 12, which cannot be decoded"),
        ({"filter": "NEW"}, "'NEW'.* cannot be decoded"),
    ],
)
def test_a_bad_stream_is_refused(change, message):
    with pytest.raises(AnimaticaError, match=message):
        round_trip_rows(np.ones((9, 3), "<f4"), 5126, 3, **change)


@pytest.mark.parametrize("name", [EXT, KHR])
def test_without_the_package_only_an_uncompressed_copy_is_read(plain, read_gltf, monkeypatch, name):
    packed = compressed(json.loads(json.dumps(plain)), name)
    monkeypatch.setitem(sys.modules, "meshoptimizer", None)
    with pytest.raises(AnimaticaError, match=r'pip install "\.\[meshopt\]"'):
        read_gltf(packed)
    for view in plain["bufferViews"]:
        view["extensions"] = {name: {}}
    assert max_joint_distance(WALK, read_gltf(plain)) < 1e-5


@pytest.mark.parametrize("where", ["accessors", "bufferViews", "buffers", "samplers"])
def test_another_required_way_of_storing_the_motion_is_refused(plain, read_gltf, where):
    samplers = plain["animations"][0]["samplers"]
    for entry in plain.get(where, samplers):
        entry["extensions"] = {"ACME_packing": {}}
    assert (
        max_joint_distance(WALK, read_gltf(plain | {"extensionsRequired": ["KHR_texture_basisu"]}))
        < 1e-5
    )
    if where == "samplers":
        for sampler in samplers:
            del plain["accessors"][sampler["output"]]["bufferView"]
    with pytest.raises(AnimaticaError, match="stored with the extension 'ACME_packing'"):
        read_gltf(plain | {"extensionsRequired": ["ACME_packing"]})
