"""One test for each stage of capture, which fails if that stage is left out.

Each spoils a known motion in the way that the stage corrects, and measures the resulting joints.
"""

from dataclasses import replace

import numpy as np
import pytest

from animatica import Clip, Progress, Skeleton, check, read, retarget
from animatica.body.standard.figure import FIGURE
from animatica.motion import quat, space
from animatica.motion.arrays import X, Y, Z, length, smoothstep
from animatica.motion.resample import resample
from animatica.synthesis import example_walk
from animatica.video import landmarks as lm
from animatica.video.beats import Beats
from animatica.video.lifting.finish import finish_external_clip
from animatica.video.lifting.pipeline import lift

from ..support.synthetic_landmarks import SIZE, estimate_of, landmarks_of, lift_people

WALK = space.turned(example_walk(seconds=1.5), quat.about(Y, 1.2))
HIP_HEIGHT = FIGURE.offsets[0, 1]


def figure(frames=30, shift=0.0, **rotation_vectors):
    """The example figure standing, moved by `shift`, with the named joints rotated."""
    rotations = quat.identity(frames, len(FIGURE))
    for name, vector in rotation_vectors.items():
        rotations[:, FIGURE.index(name)] = quat.from_rotvec(vector)
    return Clip(FIGURE, rotations, np.tile(FIGURE.offsets[0], (frames, 1)) + shift, 30)


def position(clip, name):
    return clip.positions(clip.skeleton.index(name))


def largest_gap(a, b):
    return length(a.positions() - b.positions()).max()


def degrees_apart(a, b, name):
    """The angle (T,) between two clips' world rotations of a joint."""
    first, second = (clip.world(FIGURE.index(name))[1] for clip in (a, b))
    return np.degrees(length(quat.to_rotvec(quat.mul(first, quat.inv(second)))))


def degrees_of_swing(a, b, name):
    """The same, but for twist about the joint's x axis, which landmarks on an arm hardly show."""
    first, second = (quat.rotate(clip.world(FIGURE.index(name))[1], X) for clip in (a, b))
    return np.degrees(quat.angle(quat.between(first, second)))


def supported(clip, *phases):
    """The clip finished with the given support phases, so that no contact is detected."""
    return finish_external_clip(clip, Beats(phases)).clip


@pytest.fixture(scope="module")
def clean_walk():
    return lift_people(landmarks_of(WALK)).clip


# Tracking


class StandInVideo:
    """Footage and a pose model in one, in which people are where `people_at(frame)` says.

    It gives each person's hips in pixels, and the brightness of their clothes. The model sees
    everyone 4 pixels too far right, and so too far left in a mirrored picture.
    """

    def __init__(self, frames, people_at, pan=0):
        self.count, self.people_at, self.pan, self.frame = frames, people_at, pan, 0
        pixels = landmarks_of(figure(1), noise=0).pixels[0]
        self.shape = (pixels - pixels[lm.HIPS].mean(axis=0)) / 4

    def timing(self):
        return 30.0, self.count / 30

    def frames(self):
        from PIL import Image

        wall = np.random.default_rng(0).integers(0, 255, (192, 512), np.uint8)
        wall = Image.fromarray(wall).resize((1024, 384)).convert("RGB")
        for frame in range(self.count):
            self.frame, left = frame, self.pan * frame
            yield frame / 30, wall.crop((left, 0, left + 768, 384))

    def detect(self, picture, tile):
        return [(1.0, self.crop(hips)) for hips, _ in self.people_at(self.frame)]

    def find_pose(self, picture, crop, mirrored=False):
        from animatica.video.tracking.blazepose import FramePose

        for hips, brightness in self.people_at(self.frame):
            if length(crop.centre - hips) < 30:
                pixels = self.shape + hips + (-4 if mirrored else 4, 0)
                positions, visibility = np.zeros((lm.COUNT, 3)), np.ones(lm.COUNT)
                return FramePose(
                    pixels, positions, visibility, np.full(9, brightness), self.crop(hips)
                )
        return None

    def crop(self, hips):
        from animatica.video.tracking.blazepose import Crop

        return Crop(np.array(hips, float), np.array([0.0, -70.0]))

    def tracked(self, people=1):
        from animatica.video.tracking.tracker import estimate_poses

        return estimate_poses(self, self, people, Progress())


@pytest.mark.extras
def test_the_models_bias_to_one_side_is_averaged_out():
    (person,) = StandInVideo(20, lambda _: [((300, 200), 0.5)]).tracked().people
    assert person.pixels[:, lm.HIPS, 0].mean(axis=1) == pytest.approx(300, abs=1)


@pytest.mark.extras
def test_a_pan_is_measured_from_the_background():
    found = StandInVideo(25, lambda _: [((300, 200), 0.5)], pan=2).tracked()
    assert found.pan[-1] == pytest.approx((-48, 0), abs=3)


@pytest.mark.extras
def test_two_who_change_places_out_of_sight_are_known_by_their_clothes():
    def people_at(frame):
        if frame < 15:
            return [((300, 200), 0.2), ((450, 200), 0.8)]
        return [((300, 200), 0.8), ((450, 200), 0.2)] if frame > 35 else []

    people = StandInVideo(60, people_at).tracked(2).people
    moves = [np.diff(person.pixels[[5, -5], lm.HIPS[0], 0]).item() for person in people]
    assert sorted(moves) == pytest.approx([-150, 150], abs=5)


# Cleaning the landmarks


def test_a_pan_of_the_camera_is_taken_out_and_noted(clean_walk):
    person, pan = landmarks_of(WALK), np.outer(np.arange(len(WALK)), (-8.0, 0.0))
    panned = replace(estimate_of(replace(person, pixels=person.pixels + pan[:, None])), pan=pan)
    clip = lift(panned, None, {}, None, Progress())[0].clip
    assert largest_gap(clip, clean_walk) < 0.01
    assert "camera_moves" in [note.code for note in clip.notes]


@pytest.mark.parametrize("frames", [slice(20, 26), slice(8, None), slice(None)])
def test_frames_on_which_the_whole_body_is_seen_back_to_front_are_corrected(clean_walk, frames):
    person = landmarks_of(WALK)
    person.pixels[frames] = person.pixels[frames, lm.MIRRORED]
    person.positions[frames] = person.positions[frames, lm.MIRRORED] * (1, 1, -1)
    assert largest_gap(lift_people(person).clip, clean_walk) < 0.02


def test_landmarks_that_jump_for_two_frames_are_ignored():
    person = landmarks_of(figure())
    person.pixels[14:16, [lm.ELBOWS[0], lm.WRISTS[0]]] += (0, 400)
    person.positions[14:16, [lm.ELBOWS[0], lm.WRISTS[0]]] += (0, 0, 1.5)
    assert largest_gap(lift_people(person).clip, lift_people(landmarks_of(figure())).clip) < 0.015


# The camera


def test_the_focal_length_is_used():
    person = landmarks_of(WALK)
    zoomed = estimate_of(replace(person, pixels=(person.pixels - SIZE / 2) / 2 + SIZE / 2))
    clip = lift(zoomed, None, {}, 43.3 / 2, Progress())[0].clip
    assert largest_gap(clip, lift(estimate_of(person), None, {}, 43.3, Progress())[0].clip) < 0.01


def test_a_capture_starts_at_the_origin():
    clip = lift_people(landmarks_of(figure(shift=1.5 * X))).clip
    assert length(clip.root_positions[0, ::2]) < 0.1


# Depth and joint rotations


def test_a_foreshortened_arm_points_at_the_camera_though_its_depth_is_underestimated():
    truth = figure(LeftUpperArm=-1.2 * Y)
    person = landmarks_of(truth, pitch=0)
    person.positions[..., 2] *= 0.3
    assert degrees_of_swing(lift_people(person).clip, truth, "LeftUpperArm").mean() < 25  # of 31


def test_the_skeleton_takes_on_the_performers_proportions():
    offsets, arm = FIGURE.offsets.copy(), [FIGURE.index("LeftHand"), FIGURE.index("RightHand")]
    offsets[arm] *= 1.6
    truth = figure().replace(skeleton=Skeleton(FIGURE.names, FIGURE.parents, offsets))
    forearms = length(lift_people(landmarks_of(truth)).clip.skeleton.offsets[arm])
    assert forearms.min() > 1.2 * length(FIGURE.offsets[arm[0]])


def test_a_knee_that_is_seen_bent_backwards_is_straightened():
    clip = lift_people(landmarks_of(figure(LeftUpperLeg=0.2 * X, LeftLowerLeg=-0.4 * X))).clip
    hip, knee, ankle = (position(clip, f"Left{part}") for part in ("UpperLeg", "LowerLeg", "Foot"))
    assert (knee - (hip + ankle) / 2)[:, 2].min() > -0.01


@pytest.mark.parametrize(("joint", "axis"), [("Head", Y), ("LeftHand", Z), ("LeftFoot", Y)])
def test_the_head_hands_and_feet_follow_their_landmarks(joint, axis):
    truth = figure(**{joint: 0.6 * axis})  # 34 degrees
    clip = lift_people(landmarks_of(truth, noise=0.3)).clip
    degrees = degrees_of_swing if joint == "LeftHand" else degrees_apart
    assert degrees(clip, truth, joint).mean() < 22


# Contacts


@pytest.mark.parametrize("source", ["landmarks", "clip"])
def test_feet_that_shuffle_slowly_apart_are_not_held_together(source):
    angles = 0.35 * np.clip(np.arange(90) - 15, 0, 60)[:, None] / 60
    spread = {"LeftUpperLeg": angles * Z, "RightUpperLeg": -angles * Z}
    level = {"LeftFoot": -angles * Z, "RightFoot": angles * Z}
    truth = figure(90, 0.84 * (np.cos(angles) - 1) * Y, **spread, **level)
    clip = (
        lift_people(landmarks_of(truth, noise=0.3))
        if source == "landmarks"
        else finish_external_clip(truth, None)
    ).clip
    widths = length(position(clip, "LeftFoot") - position(clip, "RightFoot"))
    assert widths[-1] - widths[0] > 0.25  # of 0.58 m


# Grounding


def test_a_planted_foot_is_laid_flat():
    clip = supported(figure(LeftFoot=0.2 * Z), (0, 30, "both"))
    assert degrees_apart(clip, figure(), "LeftFoot").max() < 3


def test_a_short_stance_that_lands_on_the_heel_ends_flat():
    pitches = np.zeros((30, 1))
    pitches[:12] = -0.35
    clip = supported(
        figure(LeftFoot=pitches * X), (0, 10, "right"), (10, 18, "both"), (18, 30, "right")
    )
    assert degrees_apart(clip, figure(), "LeftFoot")[14:18].max() < 3


def test_the_hips_do_not_dip_to_reach_a_heel_that_pushes_off(data):
    walk = retarget(resample(read(data / "bvh/cmu_12_01_walk.bvh")[1:], 30), "smplx")
    clip = finish_external_clip(walk, None).clip
    assert np.ptp((clip.root_positions - walk.root_positions)[:, 1]) < 0.035
    assert not check(clip)


def test_a_body_that_drifts_upwards_stays_on_the_floor_with_no_foot_held():
    clip = supported(figure(60, np.outer(np.linspace(0, 0.4, 60), Y)), (0, 60, "loose"))
    assert np.abs(clip.root_positions[:, 1] - HIP_HEIGHT).max() < 0.04


def test_a_body_that_drifts_while_it_stands_lands_where_it_took_off():
    drift = np.outer(np.clip(np.arange(90), 0, 40) / 40, Z)
    clip = supported(figure(90, drift), (0, 42, "both"), (42, 48, "loose"), (48, 90, "both"))
    assert np.ptp(clip.root_positions[:, 2]) < 0.1


def test_a_jump_that_wavers_in_depth_flies_straight():
    flight = np.clip(np.arange(60) - 20, 0, 18)[:, None] / 18
    shift = 9.81 / 2 * 0.6**2 * flight * (1 - flight) * Y + 0.2 * np.sin(np.pi * flight) ** 2 * Z
    clip = supported(figure(60, shift), (0, 21, "both"), (21, 38, "none"), (38, 60, "both"))
    assert np.ptp(clip.root_positions[:, 2]) < 0.07
    assert np.ptp(clip.root_positions[:, 1]) == pytest.approx(0.44, abs=0.08)


def test_a_body_that_is_said_to_fly_does_not_sink_into_the_floor():
    dip = -0.3 * np.sin(np.pi * np.clip(np.arange(60) - 15, 0, 30)[:, None] / 30) ** 2
    clip = supported(figure(60, dip * Y), (0, 15, "both"), (15, 45, "none"), (45, 60, "both"))
    assert clip.root_positions[:, 1].min() > HIP_HEIGHT - 0.1


def test_planted_feet_that_waver_against_each_other_are_locked():
    sway = 0.04 * np.sin(np.arange(60) / 5)[:, None] * Z
    clip = supported(figure(60, LeftUpperLeg=sway, RightUpperLeg=-sway), (0, 60, "both"))
    for toes in ("LeftToes", "RightToes"):
        assert np.ptp(position(clip, toes), axis=0).max() < 0.015  # from 0.07 m


# Finishing


def test_a_still_pose_is_smoothed_until_it_does_not_tremble():
    clip = lift_people(landmarks_of(figure(45))).clip
    hands = clip.positions([FIGURE.index("LeftHand"), FIGURE.index("RightHand")])
    assert length(np.diff(hands, 2, axis=0)).mean() * 30**2 < 1  # m/s², from over 7


def test_a_strike_is_spared_the_smoothing():
    angles = -1.4 + 2 * smoothstep((np.arange(45) - 20) / 7)
    truth = figure(45, LeftUpperArm=angles[:, None] * Z)
    clip = lift_people(landmarks_of(truth, noise=0.3)).clip
    found, known = (length(np.diff(position(c, "LeftHand"), axis=0)).max() for c in (clip, truth))
    assert found > 0.89 * known


def test_a_pop_is_repaired():
    angles = np.zeros((40, 1))
    angles[20] = 0.8
    clip = supported(figure(40, LeftUpperArm=angles * Z), (0, 40, "both"))
    assert np.ptp(position(clip, "LeftHand"), axis=0).max() < 0.05


def test_a_defect_that_remains_is_noted():
    slide = np.outer(0.3 * smoothstep((np.arange(90) - 30) / 30), X)
    clip = supported(figure(90, slide), (0, 90, "loose"))
    assert "capture_defects" in [note.code for note in clip.notes]


def test_the_pose_is_held_until_the_person_comes_into_view():
    person = landmarks_of(WALK)
    person.detected[:20] = False
    clip = lift_people(person).clip
    assert len(clip) == len(WALK)
    assert np.ptp(clip.positions()[:21], axis=0).max() < 1e-6
    assert length(clip.root_positions[-1] - clip.root_positions[20]) > 0.5


def test_a_second_person_is_noted():
    clip = lift_people(landmarks_of(figure(10)), landmarks_of(figure(10, X))).clip
    assert ("second_person", ("person",)) in [(note.code, note.options) for note in clip.notes]
