"""Humanoids: labelled roles of the real ones, variants of a skeleton, and geometric measures."""

import numpy as np

from animatica import Clip, Skeleton, read
from animatica.motion import quat, rigid

PARTS = ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")

# Model-labelled from each file's names: hips, head, then the parts. "{}" stands for the side.
_MIXAMO = "Hips Head {}Arm {}ForeArm {}Hand {}UpLeg {}Leg {}Foot", "Left Right"
_XSENS = "Hips Head {}Shoulder {}Elbow {}Wrist {}Hip {}Knee {}Ankle", "Left Right"
_BANDAI = "Hips Head UpperArm_{} LowerArm_{} Hand_{} UpperLeg_{} LowerLeg_{} Foot_{}", "L R"
_MOCOPI = "root head {}_up_arm {}_low_arm {}_hand {}_up_leg {}_low_leg {}_foot", "l r"
_SMPL = "pelvis head {}_shoulder {}_elbow {}_wrist {}_hip {}_knee {}_ankle", "left right"
_SOMA = "Hips Head {}Arm {}ForeArm {}Hand {}Leg {}Shin {}Foot", "Left Right"
_DEF = "DEF-upper_arm.{} DEF-forearm.{} DEF-hand.{} DEF-thigh.{} DEF-shin.{} DEF-foot.{}"
_KHRONOS = "leg_joint_{}_1 leg_joint_{}_2 leg_joint_{}_3"
_CESIUM = (
    "Skeleton_torso_joint_1 Skeleton_neck_joint_2 Skeleton_arm_joint_L__4_|Skeleton_arm_joint_R "
    "Skeleton_arm_joint_L__3_|Skeleton_arm_joint_R__2_ "
    f"Skeleton_arm_joint_L__2_|Skeleton_arm_joint_R__3_ {_KHRONOS}",
    "L R",
)
_CC = "Hip Head {}_Upperarm {}_Forearm {}_Hand {}_Thigh {}_Calf {}_Foot"
_G1 = "{}_shoulder_roll {}_elbow {}_wrist_yaw {}_hip_roll {}_knee {}_ankle_roll"
RIGIFY = f"DEF-spine DEF-spine.006 {_DEF}", "L R"
HUMANOIDS = {
    "bvh/100style_skeleton_locomotion.bvh": _XSENS,
    "bvh/bandai_kick.bvh": _BANDAI,
    "bvh/bandai_walk.bvh": _BANDAI,
    "bvh/boxing_frame_count_mismatch.bvh": _XSENS,
    "bvh/brekel_kinect.bvh": _MIXAMO,
    "bvh/cmu_01_01_jumps.bvh": _MIXAMO,
    "bvh/cmu_05_03_dance.bvh": _MIXAMO,
    "bvh/cmu_12_01_walk.bvh": _MIXAMO,
    "bvh/cmu_85_02_flip_daz.bvh": (
        "hip head {}Shldr {}ForeArm {}Hand {}Thigh {}Shin {}Foot",
        "l r",
    ),
    "bvh/cmu_jumping_jacks_hipknee.bvh": _XSENS,
    "bvh/inches_jump_roll.bvh": _MIXAMO,
    "bvh/lafan1_fall_and_get_up.bvh": _MIXAMO,
    "bvh/makehuman_walk_zup.bvh": (
        "Root Head UpArm_{} LoArm_{} Hand_{} UpLeg_{} LoLeg_{} Foot_{}",
        "L R",
    ),
    "bvh/metres_spin_tabs.bvh": _MIXAMO,
    "bvh/mixamo_walk_in_circle.bvh": _MIXAMO,
    "bvh/mocopi.bvh": _MOCOPI,
    "bvh/neural_raw_output.bvh": _MIXAMO,
    "bvh/xia_run_angry.bvh": _MIXAMO,
    "bvh/xsens_names_short.bvh": _XSENS,
    "bvh/zup_dab.bvh": _MIXAMO,
    "characters/cesium_man.glb": _CESIUM,
    "characters/character_creator_idle.glb": (" ".join(f"CC_Base_{n}" for n in _CC.split()), "L R"),
    "characters/kaykit_knight.glb": (
        "hips head upperarm.{} lowerarm.{} wrist.{} upperleg.{} lowerleg.{} foot.{}",
        "l r",
    ),
    "characters/mixamo_xbot_3_actions.glb": _MIXAMO,
    "characters/mocopi_vrm_animation.vrma": _MOCOPI,
    "characters/quaternius/animation_library.gltf": (f"DEF-hips DEF-head {_DEF}", "L R"),
    "amass/smplx_apose_to_hands_front.npz": _SMPL,
    "kimodo/g1_stumble.npz": (f"pelvis_skel - {_G1.replace(' ', '_skel ')}_skel", "left right"),
    "kimodo/soma30_pick_up.npz": _SOMA,
    "kimodo/golden/soma_output.bvh": _SOMA,
    "characters/control_rig/dance_charleston.blend": (f"DEF-hips DEF-head {_DEF}", "L R"),
    "characters/mixamo_skinned.fbx": _MIXAMO,
    "characters/rigged_figure.usdz": (
        f"torso_joint_1 neck_joint_2 arm_joint_{{}}_1 arm_joint_{{}}_2 arm_joint_{{}}_3 {_KHRONOS}",
        "L R",
    ),
    "characters/unreal_mannequin_walk.fbx": (
        "pelvis head upperarm_{} lowerarm_{} hand_{} thigh_{} calf_{} foot_{}",
        "l r",
    ),
}
_ACTIONS = {"kaykit_knight": "Walking_A", "animation_library": "Walk_Loop"}


def read_humanoid(data, name):
    """The clip in one of the `HUMANOIDS` files: a walk, if the file has many actions."""
    return read(data / name, action=_ACTIONS.get((data / name).stem))


def labelled_roles(labels, skeleton):
    """The joint index of each main role, from a file's `labels` in `HUMANOIDS`."""
    joints = {name.rpartition(":")[2]: joint for joint, name in enumerate(skeleton.names)}
    hips, head, *limbs = labels[0].split()
    roles = {"hips": joints[hips]} | ({} if head == "-" else {"head": joints[head]})
    for n, (side, word) in enumerate(zip(("left", "right"), labels[1].split(), strict=True)):
        for part, name in zip(PARTS, limbs, strict=True):
            roles[side + part] = joints[name.split("|")[-n].format(word)]
    return roles


def scrambled(clip):
    """The clip with meaningless joint names."""
    old = clip.skeleton
    skeleton = Skeleton([f"j{n * 7919 % 10007}" for n in range(len(old))], old.parents, old.offsets)
    return Clip(skeleton, clip.rotations, clip.root_positions, clip.fps, clip.translations)


def with_extra_joints(clip, rows):
    """The clip with more joints that do not rotate, from (name, parent, offset) rows."""
    old = clip.skeleton
    names, parents = list(old.names), list(old.parents)
    for name, parent, _ in rows:
        parents.append(names.index(parent))
        names.append(name)
    skeleton = Skeleton(names, parents, [*old.offsets, *(offset for _, _, offset in rows)])
    rotations = np.concatenate([clip.rotations, quat.identity(len(clip), len(rows))], axis=1)
    return Clip(skeleton, rotations, clip.root_positions, clip.fps)


def with_rest_pose(clip, rotations):
    """The same motion on a skeleton that rests in these local rotations, given by joint name."""
    old = clip.skeleton
    pose = [[rotations.get(name, quat.IDENTITY) for name in old.names]]
    rest_positions, rest_rotations = Clip(old, pose, old.offsets[:1], 30).world()
    skeleton = Skeleton.from_positions(old.names, old.parents, rest_positions[0])
    positions, world = clip.world()
    return rigid.from_world(
        skeleton, positions, quat.mul(world, quat.inv(rest_rotations)), clip.fps
    )


def resized(skeleton, factors):
    """The skeleton with the bones up to the named joints scaled, and its feet as high as before."""
    offsets = skeleton.offsets * [[factors.get(name, 1.0)] for name in skeleton.names]
    changed = Skeleton(skeleton.names, skeleton.parents, offsets)
    drop = changed.rest_positions[:, 1].min() - skeleton.rest_positions[:, 1].min()
    return changed.shifted(np.array([0, -drop, 0]))


def limb_error(a, roles_a, b, roles_b):
    """Degrees (T, 4 limbs, 2 bones) between two clips' limb directions."""

    def directions(clip, roles):
        joints = [roles[side + part] for side in ("left", "right") for part in PARTS]
        bones = np.diff(clip.positions()[:, joints].reshape(-1, 4, 3, 3), axis=2)
        return bones / np.linalg.norm(bones, axis=-1, keepdims=True)

    cosines = (directions(a, roles_a) * directions(b, roles_b)).sum(axis=-1)
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def foot_joints(clip, roles):
    """Each ankle's position, and that of the joint below it (T, 2, 2, 3), if there is one."""
    skeleton, ankles = clip.skeleton, [roles["leftFoot"], roles["rightFoot"]]
    return clip.positions()[:, [[a, (skeleton.children[a] or (a,))[0]] for a in ankles]]


def speeds(points, fps):
    """The speed in m/s (T - 1, ...) of points (T, ..., 3)."""
    return np.linalg.norm(np.diff(points, axis=0), axis=-1) * fps


def planted(feet, fps):
    """Which foot joints (T, 2, 2, 3) are planted (T - 1, 2, 2), by geometry alone.

    This is Kimodo's rule: slower than 0.15 m/s, and within 5 cm of the joint's own lowest level.
    """
    lowest = np.quantile(feet[..., 1], 0.05, axis=(0, 1))
    return (speeds(feet, fps) < 0.15) & (feet[1:, ..., 1] < lowest + 0.05)
