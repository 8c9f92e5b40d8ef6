import numpy as np
import pytest

from animatica.formats.robots.models import read_robot
from animatica.motion import quat
from animatica.motion.robot import TO_MUJOCO

from ...support.robot_models import (
    MESH_FORMS,
    assert_read_as_mujoco_does,
    element,
    octahedron,
    refusal,
    words,
    write_mesh,
)

CLASSES = ("limb", "finger", "trunk")
PRIMITIVES = ("sphere", "capsule", "cylinder", "box", "ellipsoid")
MESHES = ("binary", "solid", "plain", "inline")  # MuJoCo reads no text STL
ARM = '<body name="arm"><joint name="elbow"/><geom name="skin" size=".1"/><site name="a"/></body>'
LEG = '<body name="leg"><joint name="knee"/><geom size=".1"/><site name="b"/></body>'


class RandomModel:
    """Writes an MJCF model that mixes every feature that we read, over several files."""

    def __init__(self, folder, seed):
        self.folder, self.rng = folder, np.random.default_rng(seed)
        self.angle = self.pick("degree", "radian", None)
        self.radian = 1 if self.angle == "radian" else 180 / np.pi
        self.autolimits = self.pick("true", "false", None)
        self.names = {"body": [], "geom": [], "joint": [], "part": []}

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def maybe(self, value):
        return self.pick(value, None)

    def name(self, tag):
        self.names[tag].append(f"{tag}{len(self.names[tag])}")
        return self.names[tag][-1]

    def vector(self, size=3):
        return self.rng.uniform(-0.3, 0.3, size)

    def orientation(self):
        return self.pick(
            {},
            {"quat": self.vector(4)},
            {"axisangle": [*self.vector(), 2 * self.radian]},
            {"euler": self.vector() * 10 * self.radian},
            {"xyaxes": self.vector(6)},
            {"zaxis": self.pick(self.vector(), [0, 0, -2])},
        )

    def placement(self):
        return {"pos": self.vector(), **self.orientation()}

    def joint_attributes(self):
        limited = self.pick("true", "false", "false" if self.autolimits == "false" else "auto")
        limits = {"range": self.rng.uniform([-2, 1], [-1, 2]) * self.radian, "limited": limited}
        return {
            "pos": self.maybe(self.vector()),
            "axis": self.maybe(self.vector()),
            "ref": self.maybe(self.vector(1) * self.radian),
            **self.pick(limits, {}),
        }

    def geom_attributes(self):
        return {
            "size": self.maybe(self.rng.uniform(0.02, 0.1, self.pick(1, 2, 3))),
            "contype": self.maybe(self.rng.integers(4)),
            "conaffinity": self.maybe(self.rng.integers(4)),
            **self.orientation(),
        }

    def default(self, name, nested=""):
        content = element("joint", **self.joint_attributes())
        content += element("geom", type=self.maybe("box"), **self.geom_attributes())
        content += element("mesh", scale=self.maybe(self.rng.uniform(0.5, 2, 3)))
        return element("default", nested + content, cls=name)

    def joint(self):
        kind, name = self.pick("slide", "hinge", *[None] * 5), self.name("joint")
        attributes = {"cls": self.maybe(self.pick(*CLASSES)), **self.joint_attributes()}
        return element("joint", name=name, type=kind, **attributes)

    def geom(self):
        kind = self.pick(*PRIMITIVES, "mesh", None)
        attributes = {"cls": self.maybe(self.pick(*CLASSES)), **self.geom_attributes()}
        if kind in PRIMITIVES[1:] and self.maybe(True):
            attributes["fromto"] = self.vector(6)
        else:
            attributes["pos"] = self.vector()
        mesh = self.pick(*MESHES) if kind == "mesh" else None
        return element("geom", name=self.name("geom"), type=kind, mesh=mesh, **attributes)

    def wrapped(self, content):
        """The content as it is, or in frames, or in a file of its own."""
        way = self.pick("frame", "include", None, None)
        if way == "frame":
            childclass = {self.pick("cls", "childclass"): self.maybe(self.pick(*CLASSES))}
            return self.wrapped(element("frame", content, **childclass, **self.placement()))
        return self.included(content) if way == "include" else content

    def included(self, content):
        name = f"{self.name('part')}.xml"
        (self.folder / name).write_text(element("mujocoinclude", content))
        return element("include", file=name)

    def body(self, depth):
        name = self.name("body") if depth < 2 or self.maybe(True) else None
        parts = [self.geom() for _ in range(self.pick(0, 1, 2))]
        parts += [self.body(depth + 1) for _ in range(self.pick(1, 2) if depth < 4 else 0)]
        if depth:
            parts += [self.joint() for _ in range(self.pick(0, 1, 1, 2, 3))]
        content = "".join(self.wrapped(parts[index]) for index in self.rng.permutation(len(parts)))
        content += element("inertial", pos=self.vector(), mass=1, diaginertia=[1, 1, 1])
        if not depth:
            content += self.pick("<freejoint/>", '<joint type="free" limited="false"/>') + ARM
        childclass = self.maybe(self.pick(*CLASSES))
        return element("body", content, name=name, childclass=childclass, **self.placement())

    def assets(self, folder, strips_paths):
        sources = [{"name": "inline", "vertex": octahedron(self.rng)}]
        for form in ("binary.stl", "solid.STL", "plain.obj"):
            write_mesh(folder / form, octahedron(self.rng))
            sources.append({"file": f"gone/{form}" if strips_paths else form})
        return "".join(
            element(
                "mesh",
                cls=self.maybe(self.pick(*CLASSES)),
                scale=self.maybe(self.rng.uniform(0.5, 2, 3) * [1, self.pick(1, -1), 1]),
                refpos=self.maybe(self.vector()),
                refquat=self.maybe(self.vector(4)),
                **source,
            )
            for source in sources
        )

    def contacts(self):
        def two(tag):
            first, second = self.rng.choice(self.names[tag], 2, replace=False)
            return {f"{tag}1": str(first), f"{tag}2": str(second)}

        self.names["geom"] += ["floor", "skin"]
        return element("exclude", **two("body")) + element("pair", **two("geom"))

    def write(self):
        strippath = self.pick("true", None)
        compiler = element(
            "compiler",
            angle=self.angle,
            eulerseq=self.pick("zyx", "XYZ", "zXz", "YxZ", None),
            autolimits=self.autolimits,
            fusestatic=self.pick("true", None, None),
            strippath=strippath,
        )
        sections = [
            compiler,
            element("compiler", **{self.pick("meshdir", "assetdir"): "parts"}),
            element("option", element("flag", filterparent=self.pick("disable", None, None))),
            element("default", '<geom size=".03 .04 .05"/><joint armature="1"/>'),
            self.default(None, self.default("limb", self.default("finger"))),
            element("default", self.default("trunk")),
            element("asset", self.assets(self.folder / "parts", strippath)),
            element("worldbody", '<geom name="floor" type="plane" size="1 1 1"/>'),
            element("worldbody", self.wrapped(self.body(0))),
            element("contact", self.contacts()),
        ]
        content = "".join(self.included(each) if self.maybe(True) else each for each in sections)
        (self.folder / "model.xml").write_text(element("mujoco", content))
        return self.folder / "model.xml"


@pytest.fixture
def model(tmp_path):
    """Writes a model from the content of its floating root body, and any other sections."""

    def write(content="", sections=""):
        path = tmp_path / "package/mjcf/model.xml"
        path.parent.mkdir(parents=True, exist_ok=True)
        root = f'<body name="base"><freejoint/><geom size=".1"/>{content}</body>'
        path.write_text(f"<mujoco><worldbody>{root}</worldbody>{sections}</mujoco>")
        return path

    return write


def mesh_model(model, file):
    return model('<geom type="mesh" mesh="m"/>', f'<asset><mesh name="m" file="{file}"/></asset>')


@pytest.mark.extras
@pytest.mark.parametrize("seed", range(25))
def test_a_random_model_is_read_as_mujoco_reads_it(tmp_path, seed):
    assert_read_as_mujoco_does(RandomModel(tmp_path, seed).write())


@pytest.mark.extras
@pytest.mark.parametrize("name", ["g1_29dof.xml", "booster_t1.xml"])
def test_a_real_robot_is_read_as_mujoco_reads_it(data, name):
    assert_read_as_mujoco_does(data / "robots" / name)
    assert not read_robot(data / "robots" / name).notes


@pytest.mark.extras
@pytest.mark.parametrize(
    "sensor", ['force site="imu"', 'gyro site="imu"', 'framepos objtype="xbody" objname="head"']
)
def test_fusing_keeps_the_bodies_that_mujoco_keeps(model, sensor):
    head = '<body name="head" pos="0 0 1"><site name="imu"/></body>'
    sections = f'<compiler fusestatic="true"/><sensor><{sensor}/></sensor>'
    assert_read_as_mujoco_does(model(head, sections))


def test_missing_visual_meshes_do_not_matter(data):
    robot = read_robot(data / "kimodo/g1.xml")
    assert (robot.name, len(robot.hinges), robot.notes) == ("g1", 29, ())


def test_one_body_with_no_joint_and_no_shape_is_a_robot(tmp_path):
    (tmp_path / "a.mjcf").write_text('<mujoco><worldbody><body pos="1 2 3"/></worldbody></mujoco>')
    robot = read_robot(tmp_path / "a.mjcf")
    assert (robot.name, robot.hinges, robot.shapes, robot.pairs.shape) == ("a", (), (), (0, 2))
    assert robot.skeleton.offsets.tolist() == [[2, 3, 1]]


def test_each_hinge_has_a_joint_and_a_body_keeps_its_name(model):
    hip = '<joint name="shin"/><joint/><joint name="roll" pos="0 0 .1"/>'
    robot = read_robot(model(f'<body name="thigh">{hip}<body name="shin"/><body/></body>'))
    assert robot.skeleton.names == ("base", "shin.001", "thigh_hinge", "thigh", "shin", "body_4")
    assert robot.skeleton.parents == (-1, 0, 1, 2, 3, 3)
    assert [hinge.name for hinge in robot.hinges] == ["shin", "thigh_hinge", "roll"]
    assert robot.links[1].position == pytest.approx([0, -0.1, 0])


@pytest.mark.parametrize(
    ("content", "tip"),
    [
        ('<geom type="capsule" size=".05" fromto="0 0 0 .3 0 0"/>', [0.35, 0, 0]),
        ('<geom size=".1" pos="0 .1 -.2"/><geom size=".1" pos="0 -.1 -.2"/>', [0, 0, -0.3]),
        ('<inertial pos="0 .1 0" mass="1"/>', [0, 0.2, 0]),
        ('<geom size=".1" pos="0 0 .1" contype="0" conaffinity="0"/>', [0, 0, 0.2]),
        ('<inertial pos="0 .004 0" mass="1"/>', None),
        ('<geom size=".1"/>', None),
        ('<geom size=".1" pos="1 0 0"/><body/>', None),
    ],
)
def test_a_last_link_ends_in_a_tip(model, content, tip):
    robot = read_robot(model(f'<body name="hand" pos="1 2 3"><joint/>{content}</body>'))
    assert ("hand_tip" in robot.skeleton.names) == (tip is not None)
    assert "hand_tip" not in [link.name for link in robot.links]
    if tip:
        assert robot.skeleton.offsets[-1, TO_MUJOCO] == pytest.approx(tip)


@pytest.mark.parametrize("form", MESH_FORMS)
def test_every_form_of_mesh_gives_its_corners(model, tmp_path, form):
    write_mesh(tmp_path / "package/meshes" / form)
    points = read_robot(mesh_model(model, f"..\\meshes\\{form}")).shapes[1].points
    assert np.linalg.norm(points, axis=1) == pytest.approx(np.ones(6))


def test_a_large_mesh_keeps_few_points(model):
    path = mesh_model(model, "a.stl")
    triangles = np.zeros((70_000, 50), np.uint8)
    corners = np.random.default_rng(0).uniform(-1, 1, (len(triangles), 9)) * ([1, 2, 3] * 3)
    triangles[:, 12:48] = corners.astype("<f4").view(np.uint8)
    header = bytes(80) + len(triangles).to_bytes(4, "little")
    (path.parent / "a.stl").write_bytes(header + triangles.tobytes())
    shape = read_robot(path).shapes[1]
    assert len(shape.points) <= 98
    points = shape.position + quat.rotate(shape.rotation, shape.points)
    assert points.max(axis=0)[TO_MUJOCO] == pytest.approx([1, 2, 3], rel=0.02)


def test_an_included_file_finds_what_is_beside_it(model, tmp_path):
    path = model('<geom type="mesh" mesh="binary"/>', '<include file="../shared/all.xml"/>')
    shared = tmp_path / "package/shared"
    write_mesh(shared / "binary.stl")
    (shared / "all.xml").write_text('<mujoco><include file="assets.xml"/></mujoco>')
    (shared / "assets.xml").write_text('<mujoco><asset><mesh file="binary.stl"/></asset></mujoco>')
    assert len(read_robot(path).shapes) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_xml_that_only_mujoco_takes_is_read_too(model, encoding):
    path = model('<!-- ---- arm ---- --><body name="épaule"/>')
    path.write_text(f'\n<!-- © --><?xml version="1.0"?>{path.read_text()}', encoding)
    assert read_robot(path).skeleton.names == ("base", "épaule")


def test_a_sliding_joint_keeps_its_column(model):
    robot = read_robot(model('<body><joint name="lift" type="slide" ref=".2"/></body>' + ARM))
    lift = robot.hinges[0]
    assert (lift.low, lift.high, lift.rest_angle, lift.axis.any()) == (0.2, 0.2, 0.2, False)
    assert [(note.code, "'lift'" in note) for note in robot.notes] == [
        ("sliding_joints_held", True)
    ]


TENDONS = (
    '<tendon><fixed name="belt"><joint joint="knee" coef="1"/></fixed>'
    '<spatial name="cable"><site site="a"/><site site="b"/></spatial></tendon>'
)


@pytest.mark.parametrize(
    ("content", "sections", "code", "named"),
    [
        ("", '<equality><joint joint1="knee" joint2="elbow"/></equality>', "coupling", "'elbow'"),
        ("", f'{TENDONS}<equality><tendon tendon1="belt"/></equality>', "coupling", "'knee'"),
        ("", f'{TENDONS}<equality><tendon tendon1="cable"/></equality>', "coupling", "'cable'"),
        ('<geom type="hfield" name="sole"/><geom type="sdf"/>', "", "shapes_left", "'sole', 'sdf'"),
        (
            '<geom type="box" mesh="m"/>',
            f'<asset><mesh name="m" vertex="{words(np.eye(4, 3))}"/></asset>',
            "fitted",
            "'m'",
        ),
        (
            '<geom type="mesh" mesh="a"/><geom type="mesh" mesh="model"/>',
            '<asset><mesh file="a.stl"/><mesh file="model.xml"/></asset>',
            "meshes_left_out",
            "'a.stl', 'model.xml'",
        ),
        (
            "",
            '<worldbody><body name="ball"><joint type="ball"/></body><body/></worldbody>',
            "other_bodies",
            ": 'ball'",
        ),
    ],
)
def test_what_is_not_modelled_is_named(model, content, sections, code, named):
    (note,) = read_robot(model(ARM + LEG + content, sections)).notes
    assert (note.level, code in note.code, note.endswith(named)) == ("warning", True, True)


@pytest.mark.parametrize(
    "sections",
    [
        '<equality><weld body1="arm"/><weld body1="arm" body2="leg" active="false"/></equality>',
        '<default><equality active="false"/></default>'
        '<equality><connect site1="a" site2="b"/><joint joint1="knee"/></equality>',
    ],
)
def test_an_inactive_equality_or_one_to_the_world_is_ignored(model, sections):
    assert not read_robot(model(ARM + LEG, sections)).notes


@pytest.mark.parametrize(
    ("content", "sections", "message"),
    [
        (ARM + LEG, '<equality><weld body1="arm" body2="leg"/></equality>', "closed chain"),
        (ARM + LEG, '<equality><connect site1="a" site2="b"/></equality>', "closed chain"),
        ('<body><joint name="hip" type="ball"/></body>', "", "<joint> 'hip' is a ball joint"),
        ("<body><freejoint/></body>", "", "only the root may float"),
        ('<joint type="slide"/>', "", "slide joint on the root body"),
        ('<replicate count="2"/>', "", "<replicate> is not supported"),
        ("<frame><attach/></frame>", "", "<attach> is not supported"),
        ("<composite/>", "", "<composite> is not supported"),
        ('\n\n<body pos="0 nan 0"/>', "", "line 3: <body> has pos='0 nan 0', which must be 3"),
        ('<body pos="0 1"/>', "", "must be 3 numbers"),
        ('<body pos="0,1 0 0"/>', "", "must be 3 numbers"),
        ('<body pos="0 1e300 0"/>', "", "must be within"),
        ('<body quat="0 0 0 0"/>', "", "no direction"),
        ('<body xyaxes="1 0 0 2 0 0"/>', "", "no direction"),
        ('<body quat="1 0 0 0" euler="0 0 0"/>', "", "two orientations"),
        ('<body><joint axis="0 0 0"/></body>', "", "no direction"),
        ('<body><joint type="screw"/></body>', "", "one of hinge, slide"),
        ('<body><joint limited="true"/></body>', "", "needs a range"),
        ('<body><joint range="0 1"/></body>', '<compiler autolimits="false"/>', "autolimits"),
        ('<geom class="x"/>', "", "no such default class"),
        ('<body childclass="x"/>', "", "no such default class"),
        ("", '<default><default class="x"/><default class="x"/></default>', "a second time"),
        ('<geom type="mesh" mesh="x"/>', "", "no such <mesh>"),
        ('<geom mesh="m"/>', '<asset><mesh name="m" vertex="1 2"/></asset>', "three for each"),
        ("<geom/>", "", "has no size"),
        ('<geom type="box" size="1 1"/>', "", "a box needs 3 positive numbers"),
        ('<geom size="-1"/>', "", "a sphere needs a positive number"),
        ('<geom type="capsule" size="1" fromto="1 1 1 1 1 1"/>', "", "no direction"),
        ("", '<contact><exclude body1="base" body2="x"/></contact>', "no such body"),
        ("", '<compiler angle="grad"/>', "one of degree, radian"),
        ("", '<compiler eulerseq="xy"/>', "eulerseq"),
        ("", '<compiler coordinate="global"/>', "coordinate='global'"),
        ("", '<include file="model.xml"/>', "only once"),
        ("", '<include file="gone.xml"/>', "no such file"),
        ("<body>", "", "line 1 is not valid XML"),
        pytest.param("<body>" * 2000 + "</body>" * 2000, "", "elements deep", id="deep"),
        pytest.param("<body/>" * 5000, "", "joints is over the limit", id="many bodies"),
        pytest.param('<geom size="1"/>' * 4096, "", "shapes is over the limit", id="many geoms"),
        pytest.param("<a/>" * 200_000, "", "XML elements", id="many elements"),
    ],
)
def test_a_bad_model_is_refused_in_one_line(model, content, sections, message):
    assert message in refusal(model(content, sections))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not valid XML"),
        (b"<sdf><model/></sdf>", "it starts with <sdf>"),
        (b"<mujoco><worldbody/></mujoco>", "no <body>"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><mujoco model="&b;"/>', "XML entity 'b'"),
    ],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content, message):
    (tmp_path / "a.xml").write_bytes(content)
    assert message in refusal(tmp_path / "a.xml")


@pytest.mark.parametrize(
    ("form", "damage", "message"),
    [
        ("binary.stl", lambda data: data[:-9], "cut short"),
        ("solid.STL", lambda data: data[:-9], "cut short"),
        ("text.stl", lambda data: data[:-40], "cut short"),
        ("binary.stl", lambda data: data[:96] + b"\xff" * 4 + data[100:], "not a number"),
        ("binary.stl", lambda data: bytes(84), "no vertices"),
        ("plain.obj", lambda data: data + b"v 1 2\n", "not three numbers"),
    ],
)
def test_a_damaged_mesh_is_refused_by_name(model, form, damage, message):
    path = mesh_model(model, form)
    mesh = path.with_name(form)
    write_mesh(mesh)
    mesh.write_bytes(damage(mesh.read_bytes()))
    assert form in refusal(path)
    assert message in refusal(path)


def test_an_error_in_an_included_file_names_that_file(model):
    path = model('<include file="arm.xml"/>')
    path.with_name("arm.xml").write_text('<mujoco>\n<body pos="1"/></mujoco>')
    assert refusal(path).startswith("line 2 of arm.xml: <body>")


def test_no_file_outside_the_models_tree_is_opened(model, tmp_path):
    write_mesh(tmp_path / "binary.stl")
    (tmp_path / "outside.xml").write_text("<mujoco/>")
    assert "no such file within" in refusal(model("", '<include file="../../outside.xml"/>'))
    (tmp_path / "package/mjcf/link.stl").symlink_to(tmp_path / "binary.stl")
    for file in ("../../binary.stl", tmp_path / "binary.stl", "link.stl"):
        robot = read_robot(mesh_model(model, file))
        assert (len(robot.shapes), robot.notes[0].code) == (1, "collision_meshes_left_out")
