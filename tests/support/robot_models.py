"""MuJoCo as the judge of how a robot's MJCF or URDF file is read, and parts to build models of."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from animatica import AnimaticaError
from animatica.formats.robots.models import read_robot
from animatica.motion import quat
from animatica.motion.arrays import length, unit
from animatica.motion.robot import FROM_MUJOCO, TO_MUJOCO

TOLERANCE = 1e-5  # in metres, or radians
MESH_FORMS = ("binary.stl", "solid.STL", "text.stl", "plain.obj")

_OCTAHEDRON = np.vstack([np.eye(3), -np.eye(3)])
_FACES = np.array(
    [[0, 1, 2], [1, 3, 2], [3, 4, 2], [4, 0, 2], [1, 0, 5], [3, 1, 5], [4, 3, 5], [0, 4, 5]]
)


def mujoco_spec(path):
    """MuJoCo's uncompiled model. A root that has no free joint is given one, as we take it to."""
    import mujoco

    path = Path(path)
    spec = mujoco.MjSpec.from_file(str(path))
    if ElementTree.parse(path).getroot().tag == "robot":
        spec.meshdir = ""  # published URDFs repeat it in each mesh's path
    roots = spec.worldbody.bodies
    if len(roots) == 1 and not roots[0].joints:
        roots[0].add_freejoint()
    return spec


def mujoco_model(path):
    """MuJoCo's compiled model of an MJCF or URDF file, with a floating root."""
    return mujoco_spec(path).compile()


def words(values):
    """Numbers as an XML attribute has them."""
    return " ".join(f"{value:.9g}" for value in np.ravel(values))


def element(tag, content="", **attributes):
    """An XML element as text. Attributes that are None are left out, and `cls` is "class"."""
    shown = {
        "class" if name == "cls" else name: value if isinstance(value, str) else words(value)
        for name, value in attributes.items()
        if value is not None
    }
    pairs = "".join(f' {name}="{value}"' for name, value in shown.items())
    return f"<{tag}{pairs}>{content}</{tag}>\n"


def octahedron(rng):
    """The corners (6, 3) of a stretched and turned octahedron that is off the origin."""
    corners = _OCTAHEDRON * rng.uniform(0.05, 0.1, (6, 1))
    return quat.rotate(unit(rng.normal(size=4)), corners) + rng.uniform(-0.1, 0.1, 3)


def write_mesh(path, corners=_OCTAHEDRON):
    """Write an octahedron in the one of the `MESH_FORMS` that the path's name ends in."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".obj":
        lines = [f"v {words(corner)}" for corner in corners] + ["vn 0 0 9", "vt 9 9"]
        lines += [f"f {a}/1/1 {b}/1/1 {c}/1/1" for a, b, c in _FACES + 1]
        path.write_text("\n".join(lines) + "\n")
    elif path.name.endswith("text.stl"):
        loops = ("".join(f"  vertex {words(each)}\n" for each in face) for face in corners[_FACES])
        facets = (f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
        path.write_text(f"solid part\n{''.join(facets)}endsolid part\n")
    else:
        header = (b"solid part" if path.name.endswith("solid.STL") else b"").ljust(80)
        triangles = (
            bytes(12) + face.astype("<f4").tobytes() + bytes(2) for face in corners[_FACES]
        )
        path.write_bytes(header + len(_FACES).to_bytes(4, "little") + b"".join(triangles))


def refusal(path):
    """The one line with which reading a model fails, less the path that it must start with."""
    with pytest.raises(AnimaticaError) as raised:
        read_robot(path)
    assert str(raised.value).startswith(f"{path}: ")
    return str(raised.value).removeprefix(f"{path}: ")


def assert_read_as_mujoco_does(path):
    """Compare order, limits, link poses, shapes and pairs. Returns the worst link error in m."""
    import mujoco

    robot, model, rng = read_robot(path), mujoco_model(path), np.random.default_rng(0)
    _assert_same_order_and_limits(robot, model)
    state, worst = mujoco.MjData(model), 0.0
    for is_at_rest in (True, False, False):
        clip = robot.rest_pose if is_at_rest else _random_pose(robot, rng)
        positions, rotations = (each[0] for each in robot.link_poses(clip))
        positions, rotations = positions[:, TO_MUJOCO], rotations[:, [*TO_MUJOCO, 3]]
        if not is_at_rest:
            angles = robot.angles(clip.rotations)[0]
            state.qpos = [*positions[0], *np.roll(rotations[0], 1), *angles]
        mujoco.mj_kinematics(model, state)
        worst = max(worst, length(positions - state.xpos[1:]).max())
        turns = quat.mul(quat.inv(rotations), np.roll(state.xquat[1:], -1, axis=1))
        assert max(worst, quat.angle(turns).max()) < TOLERANCE
    geoms = _matching_geoms(robot, clip, model, state, unit(rng.normal(size=(40, 3))))
    assert robot.pairs.shape == (len(robot.pairs), 2)
    assert sorted(sorted(geoms[pair]) for pair in robot.pairs) == _colliding_geoms(path)
    return worst


def _assert_same_order_and_limits(robot, model):
    assert (len(robot.links), len(robot.hinges)) == (model.nbody - 1, model.njnt - 1)
    for index, link in enumerate(robot.links, start=1):
        assert model.body(index).name in ("", link.name)
    for index, hinge in enumerate(robot.hinges, start=1):
        joint = model.joint(index)
        assert joint.name in ("", hinge.name)
        assert hinge.rest_angle == pytest.approx(joint.qpos0[0])
        if hinge.axis.any():
            limits = joint.range if joint.limited[0] else [-np.inf, np.inf]
            assert [hinge.low, hinge.high] == pytest.approx(limits)


def _random_pose(robot, rng):
    clip = robot.posed(rng.uniform(-3, 3, (1, len(robot.hinges))), robot.rest_pose)
    rotations = clip.rotations.copy()
    rotations[:, 0] = unit(rng.normal(size=4))
    return clip.replace(rotations=rotations)


def _matching_geoms(robot, clip, model, state, directions):
    """For each shape, MuJoCo's geom that reaches as far as it does along unit `directions`."""
    paired = np.column_stack([model.pair_geom1, model.pair_geom2])
    paired = paired[model.geom_bodyid[paired].all(axis=1)]
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    collides[paired.ravel()] = True
    geoms = np.flatnonzero(collides & (model.geom_bodyid > 0))
    theirs = np.array([_geom_extents(model, state, geom, directions) for geom in geoms])
    matches = []
    for shape in robot.shapes:
        shortfalls = theirs - _shape_extents(shape, clip, directions[:, FROM_MUJOCO])
        matches.append(np.abs(shortfalls).max(axis=1).argmin())
        # A mesh keeps only its outermost points, so its hull may be a little smaller.
        slack = 0.0 if shape.points is None else 0.05 * length(shape.half_size)
        assert shortfalls[matches[-1]].min() > -TOLERANCE
        assert shortfalls[matches[-1]].max() < TOLERANCE + slack
    assert sorted(matches) == list(range(len(geoms)))
    return geoms[matches]


def _shape_extents(shape, clip, directions):
    position, rotation = (each[0, 0] for each in clip.world([shape.joint]))
    local = directions @ quat.to_matrix(quat.mul(rotation, shape.rotation))
    middle = directions @ (position + quat.rotate(rotation, shape.position))
    if shape.points is None:
        return middle + np.abs(local) @ shape.half_size + length(local * shape.radii)
    assert np.allclose([-shape.points.min(axis=0), shape.points.max(axis=0)], shape.half_size)
    return middle + (local @ shape.points.T).max(axis=1)


def _geom_extents(model, state, geom, directions):
    import mujoco

    local, size = directions @ state.geom_xmat[geom].reshape(3, 3), model.geom_size[geom]
    middle = directions @ state.geom_xpos[geom]
    kind = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_")
    if kind == "MESH":
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        return middle + (local @ vertices.T).max(axis=1)
    along = size[1] * np.abs(local[:, 2])
    from_middle = {
        "SPHERE": size[0],
        "CAPSULE": size[0] + along,
        "CYLINDER": size[0] * length(local[:, :2]) + along,
        "BOX": np.abs(local) @ size,
        "ELLIPSOID": length(local * size),
    }
    return middle + from_middle[kind]


def _colliding_geoms(path):
    """The pairs of the robot's geoms that MuJoCo reports when every geom overlaps every other."""
    import mujoco

    spec = mujoco_spec(path)
    for geom in spec.geoms:
        geom.type, geom.size, geom.meshname = mujoco.mjtGeom.mjGEOM_SPHERE, [20, 0, 0], ""
        geom.fromto = [np.nan] * 6
    model = spec.compile()
    state = mujoco.MjData(model)
    mujoco.mj_kinematics(model, state)
    mujoco.mj_collision(model, state)
    pairs = {tuple(sorted(pair)) for pair in state.contact.geom if model.geom_bodyid[pair].all()}
    return sorted(map(list, pairs))
