import numpy as np
import pytest

from animatica.formats.robots.models import read_robot

from ...support.robot_models import (
    assert_read_as_mujoco_does,
    element,
    octahedron,
    refusal,
    write_mesh,
)

MESHES = ("meshes/binary.stl", "meshes/solid.STL", "meshes/plain.obj")
INERTIAL = (
    '<inertial><mass value="1"/>'
    '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
)


def link(name, content=""):
    return element("link", content, name=name)


def joint(parent, child, kind="revolute", content=""):
    ends = element("parent", link=parent) + element("child", link=child)
    return element("joint", ends + content, name=f"{parent}_{child}", type=kind)


def collision(geometry, origin=""):
    return element("collision", origin + element("geometry", geometry))


def arm(kind="revolute", content=""):
    """Two links and the joint between them."""
    return link("base") + link("arm") + joint("base", "arm", kind, content)


def random_origin(rng):
    xyz, rpy = rng.uniform(-0.3, 0.3, 3), rng.uniform(-3, 3, 3)
    return element("origin", xyz=xyz, rpy=rpy if rng.random() < 0.8 else None)


def random_collision(rng):
    radius, length = rng.uniform(0.02, 0.2, 2)
    geometries = [
        element("sphere", radius=radius),
        element("cylinder", radius=radius, length=length),
        element("capsule", radius=radius, length=length),
        element("box", size=rng.uniform(0.02, 0.2, 3)),
        element("mesh", filename=rng.choice(MESHES)),
        element("mesh", filename=rng.choice(MESHES), scale=rng.uniform(0.5, 2, 3)),
    ]
    return collision(rng.choice(geometries), random_origin(rng))


def random_joint(rng, parent, child):
    kind = rng.choice(["revolute", "revolute", "continuous", "fixed", "fixed", "prismatic"])
    axis = element("axis", xyz=rng.normal(size=3))
    limit = element("limit", lower=-rng.random(), upper=rng.random(), effort=1, velocity=1)
    content = random_origin(rng) + "".join(each for each in (axis, limit) if rng.random() < 0.8)
    return joint(parent, child, kind, content)


def random_urdf(folder, seed):
    """Write a tree of links that are listed in any order, with every kind of joint and shape."""
    rng = np.random.default_rng(seed)
    for mesh in MESHES:
        write_mesh(folder / mesh, octahedron(rng))
    names = [f"link{index}" for index in rng.permutation(14)]
    parts = [
        link(name, INERTIAL + "".join(random_collision(rng) for _ in range(rng.integers(3))))
        for name in names
    ]
    parts += [random_joint(rng, rng.choice(names[:i]), names[i]) for i in range(1, len(names))]
    if seed % 3:
        kind = "floating" if seed % 3 == 1 else "fixed"
        parts += [link("world"), joint("world", names[0], kind, random_origin(rng))]
    if seed % 4 == 0:
        parts.append(element("mujoco", element("compiler", fusestatic="false")))
    (folder / "a.urdf").write_text(element("robot", "".join(rng.permutation(parts)), name="a"))
    return folder / "a.urdf"


@pytest.fixture
def urdf(tmp_path):
    """Writes a model with this content, in a package that is called `bot`."""

    def write(content, folder="urdf"):
        path = tmp_path / "bot" / folder / "model.urdf"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(element("robot", content, name="bot"))
        return path

    return write


@pytest.mark.extras
@pytest.mark.parametrize("seed", range(18))
def test_a_random_model_is_read_as_mujoco_reads_it(tmp_path, seed):
    assert_read_as_mujoco_does(random_urdf(tmp_path, seed))


@pytest.mark.extras
def test_a_real_robot_is_read_as_mujoco_reads_it(data):
    path = data / "robots/h1_2/h1_2_simplified.urdf"
    assert_read_as_mujoco_does(path)
    robot = read_robot(path)
    assert (robot.notes, robot.hinges[0].max_speed) == ((), 23)


@pytest.mark.parametrize(
    ("kind", "limit", "expected"),
    [
        ("revolute", 'lower="-1" upper="2" velocity="3"', (-1, 2, 3)),
        ("revolute", 'lower="0" upper="0" velocity="0"', (-np.inf, np.inf, np.inf)),
        ("revolute", 'lower="-1.79e308" upper="1.79e308"', (-np.inf, np.inf, np.inf)),
        ("continuous", 'lower="-1" upper="2" velocity="3"', (-np.inf, np.inf, 3)),
    ],
)
def test_range_and_speed(urdf, kind, limit, expected):
    (hinge,) = read_robot(urdf(arm(kind, f"<limit {limit}/>"))).hinges
    assert (hinge.low, hinge.high, hinge.max_speed) == expected


def test_a_fixed_link_is_a_joint_but_not_a_link(urdf):
    robot = read_robot(urdf(arm("fixed", '<axis xyz="0 0 0"/>')))
    assert (robot.skeleton.names, len(robot.links)) == (("base", "arm"), 1)


def test_a_long_chain_is_read(urdf):
    links = "".join(link(f"l{i}") for i in range(1200))
    joints = "".join(joint(f"l{i}", f"l{i + 1}", "fixed") for i in range(1199))
    assert len(read_robot(urdf(links + joints)).skeleton) == 1200


@pytest.mark.parametrize(
    ("folder", "filename", "meshdir"),
    [
        ("urdf", "package://bot/parts/text.stl", None),
        ("urdf", "package://renamed/parts/text.stl", None),
        ("robots/v2/urdf", "package://bot/parts/text.stl", None),
        ("", "package://bot/parts/text.stl", None),
        ("urdf", "../parts/text.stl", None),
        ("urdf", "parts/text.stl", None),
        ("urdf", "file://{package}/parts/text.stl", None),
        ("urdf", "text.stl", "../parts"),
        ("urdf", "package://other/meshes/text.stl", "../parts"),
    ],
)
def test_a_mesh_is_found_in_the_usual_places(urdf, tmp_path, folder, filename, meshdir):
    write_mesh(tmp_path / "bot/parts/text.stl")
    mesh = element("mesh", filename=filename.format(package=tmp_path / "bot"))
    extension = element("mujoco", element("compiler", meshdir=meshdir))
    robot = read_robot(urdf(extension + link("base", collision(mesh)), folder))
    assert (len(robot.shapes), robot.notes) == (1, ())


@pytest.mark.parametrize(
    "filename",
    [
        "../../binary.stl",
        "package://bot/../binary.stl",
        "package://{outside}/binary.stl",
        "file://{outside}/binary.stl",
        "gone.stl",
        "hand.dae",
    ],
)
def test_a_mesh_that_is_outside_missing_or_of_another_format_is_named(urdf, tmp_path, filename):
    write_mesh(tmp_path / "binary.stl")
    filename = filename.format(outside=tmp_path)
    visual = element("visual", element("geometry", element("mesh", filename="visual.stl")))
    path = urdf(link("base", visual + 2 * collision(element("mesh", filename=filename))))
    path.with_name("hand.dae").write_text("<COLLADA/>")
    robot = read_robot(path)
    assert (robot.shapes, [note.code for note in robot.notes]) == (
        (),
        ["collision_meshes_left_out"],
    )
    assert robot.notes[0].endswith(f": {filename!r}")


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (arm("prismatic"), "sliding_joints_held"),
        (arm("revolute", '<mimic joint="other"/>'), "joint_coupling_ignored"),
    ],
)
def test_a_joint_that_is_not_modelled_is_named(urdf, content, code):
    (note,) = read_robot(urdf(content)).notes
    assert (note.code, note.endswith("'base_arm'")) == (code, True)


REFUSALS = {
    "'arm' has two parents, and a closed chain": arm() + link("b") + joint("b", "arm"),
    "every link has a parent": arm() + joint("arm", "base"),
    "'a', 'b' form a loop": arm() + link("a") + link("b") + joint("a", "b") + joint("b", "a"),
    "no joint leads to 'base', 'spare'": arm() + link("spare"),
    "'base_arm' is a planar joint": arm("planar"),
    "is a floating joint": arm("floating"),
    "is a spherical joint": arm("spherical"),
    "must be one of revolute": arm("hinge"),
    "has the child 'arm', but there is no such link": link("base") + joint("base", "arm"),
    "<parent> has no link": link("base") + '<joint name="a" type="fixed"/>',
    "has the name of an earlier link": link("base") * 2,
    "<link> has no name": "<link/>",
    "has no <link>": "",
    "<xacro:include> is xacro": '<xacro:include filename="arm.xacro"/>',
    "which is xacro": arm(content='<origin xyz="0 ${width / 2} 0"/>'),
    "no direction": arm(content='<axis xyz="0 0 0"/>'),
    "must be 3 numbers": arm(content='<origin rpy="0 0"/>'),
    "must be a number": arm(content='<limit lower="nan" upper="1"/>'),
    "needs a <geometry>": link("base", collision("<cone/>")),
    "negative size": link("base", collision('<sphere radius="-1"/>')),
    "<cylinder> has no length": link("base", collision('<cylinder radius="1"/>')),
    "over the limit": "".join(link(f"l{i}") for i in range(5000)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_model_is_refused_in_one_line(urdf, message):
    assert message in refusal(urdf(REFUSALS[message]))
