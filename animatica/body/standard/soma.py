"""NVIDIA's SOMA body in a T-pose. The figures are those published with Kimodo (Apache-2.0)."""

from ...motion import Clip, Skeleton, quat
from .tables import parse_table, skeleton_from_rows

# Name, parent, offset in metres, and the joint's axes in SOMA's own BVH as a rotation vector.
_JOINTS = """
Hips               -1         0         0         0  1.206751  1.210769  1.206751
Spine1              0 -0.000137  0.050038 -0.000537  1.206117  1.211176  1.206117
Spine2              1         0  0.071253 -0.000298   1.12953  1.258181   1.12953
Chest               2         0  0.075501  -0.00816  1.206594   1.21087  1.206594
Neck1               3 -0.001817  0.263113 -0.005533  1.419716  1.057657  1.419717
Neck2               4         0  0.077094  0.023026  1.432787  1.047094  1.432788
Head                5         0  0.061289  0.019537  1.122028  1.262575  1.122031
HeadEnd             6  0.000036  0.160654 -0.018354  1.122029  1.262574  1.122029
Jaw                 6  0.000026  0.004756  0.030949  1.122028  1.262576  1.122032
LeftEye             6  0.032064  0.053802  0.075869  1.308945  1.223736  1.224999
RightEye            6 -0.032224  0.053619  0.075582   1.20785  1.129222  1.290627
LeftShoulder        3  0.016217  0.232372  0.051134  1.552959  0.277234 -0.277234
LeftArm            11  0.149198         0 -0.055023  1.570796  0.000071 -0.000071
LeftForeArm        12  0.287393         0 -0.000026  1.570796 -0.000076  0.000076
LeftHand           13   0.27094         0  0.000026  1.740301  -0.00005   0.00012
LeftHandThumb1     14  0.022765  -0.01392  0.031914  2.668566 -0.656142  0.394966
LeftHandThumb2     15  0.040128 -0.018281  0.016417 -3.141593         0         0
LeftHandThumb3     16  0.027985         0         0 -3.141593         0         0
LeftHandThumbEnd   17  0.031808         0         0 -3.141593         0         0
LeftHandIndex1     14  0.032476  -0.00532  0.022962  1.715569 -0.019184  0.025471
LeftHandIndex2     19  0.063646  0.000121  0.001786  1.570796         0         0
LeftHandIndex3     20  0.036624         0         0  1.570796         0         0
LeftHandIndex4     21  0.023292         0         0  1.529329 -0.017382 -0.083295
LeftHandIndexEnd   22  0.027596 -0.001805  -0.00113  1.529329 -0.017382 -0.083295
LeftHandMiddle1    14  0.031635   0.00241  0.010003  1.676081  0.085912 -0.166011
LeftHandMiddle2    24  0.061908 -0.002593 -0.010025  1.570796         0         0
LeftHandMiddle3    25  0.043565         0         0  1.570796         0         0
LeftHandMiddle4    26  0.029969         0         0    1.5086 -0.085044 -0.112319
LeftHandMiddleEnd  27  0.023043 -0.002946 -0.000317    1.5086 -0.085044 -0.112319
LeftHandRing1      14  0.028826 -0.000537 -0.003225  1.651654  0.106888 -0.252611
LeftHandRing2      29  0.058545 -0.004862 -0.013738  1.570796         0         0
LeftHandRing3      30  0.043506         0         0  1.570796         0         0
LeftHandRing4      31  0.026513         0         0  1.589362  0.031901  0.031249
LeftHandRingEnd    32  0.019361  0.000777 -0.000001  1.589362  0.031901  0.031249
LeftHandPinky1     14  0.028655   -0.0031 -0.016004  1.570796   0.05864 -0.453359
LeftHandPinky2     34  0.050878 -0.013311 -0.017712  1.570796         0         0
LeftHandPinky3     35   0.03071         0         0  1.570796         0         0
LeftHandPinky4     36  0.015497         0         0   1.53945 -0.085636 -0.041653
LeftHandPinkyEnd   37  0.019449 -0.001578  0.000572   1.53945 -0.085636 -0.041653
RightShoulder       3 -0.013801  0.231803  0.052142 -1.552959 -0.277234 -0.277234
RightArm           39 -0.150372         0 -0.055456 -1.570796 -0.000071 -0.000071
RightForeArm       40 -0.287366         0 -0.000026 -1.570796  0.000076  0.000076
RightHand          41 -0.271336         0  0.000026 -1.401291  0.000114  0.000048
RightHandThumb1    42  -0.02274  -0.01384  0.031631 -0.370036  0.284993  0.473481
RightHandThumb2    43 -0.040114 -0.018275  0.016409         0         0         0
RightHandThumb3    44 -0.027949         0         0         0         0         0
RightHandThumbEnd  45 -0.031839         0         0         0         0         0
RightHandIndex1    42 -0.032533 -0.005201  0.022829 -1.425753  0.024573  0.018413
RightHandIndex2    47 -0.063419  0.000125  0.001783 -1.570796         0         0
RightHandIndex3    48 -0.036549         0         0 -1.570796         0         0
RightHandIndex4    49 -0.023276         0         0 -1.610567 -0.084209  0.017583
RightHandIndexEnd  50 -0.027618 -0.001807 -0.001131 -1.610567 -0.084209  0.017583
RightHandMiddle1   42 -0.031681  0.002466   0.01001  -1.45766 -0.161116 -0.083383
RightHandMiddle2   52 -0.061808 -0.002588 -0.010009 -1.570796         0         0
RightHandMiddle3   53 -0.043489         0         0 -1.570796         0         0
RightHandMiddle4   54 -0.030002         0         0 -1.628329 -0.114177  0.086456
RightHandMiddleEnd 55 -0.023025 -0.002944 -0.000317 -1.628329 -0.114177  0.086456
RightHandRing1     42 -0.028857  -0.00068 -0.003089 -1.472925 -0.246497 -0.104307
RightHandRing2     57 -0.058542 -0.004861 -0.013737 -1.570796         0         0
RightHandRing3     58 -0.043388         0         0 -1.570796         0         0
RightHandRing4     59 -0.026549         0         0 -1.551786  0.031074 -0.031706
RightHandRingEnd   60 -0.019336  0.000775 -0.000001 -1.551786  0.031074 -0.031706
RightHandPinky1    42 -0.028664 -0.003428 -0.015841 -1.522566 -0.450354 -0.058246
RightHandPinky2    62 -0.050914 -0.013321 -0.017724 -1.570796         0         0
RightHandPinky3    63 -0.030627         0         0 -1.570796         0         0
RightHandPinky4    64 -0.015465         0         0 -1.600008  -0.04196    0.0863
RightHandPinkyEnd  65 -0.019451 -0.001577  0.000572 -1.600008  -0.04196    0.0863
LeftLeg             0  0.100432 -0.084345  0.025957 -1.195509  1.217924 -1.195509
LeftShin           67         0 -0.432218 -0.008029 -1.148288  1.247033 -1.148288
LeftFoot           68         0 -0.421551 -0.034815 -2.022172  0.373434 -2.022172
LeftToeBase        69         0 -0.050595  0.132315 -2.068271  0.294293 -2.071324
LeftToeEnd         70 -0.000096 -0.016476   0.06513 -2.078172  0.277222  -2.08124
RightLeg            0 -0.100473 -0.082953  0.026203  1.222866   1.20036  1.222866
RightShin          72         0 -0.433622 -0.008056  1.269637  1.169102  1.269637
RightFoot          73         0 -0.421174 -0.034784  0.286558  1.551735  0.286558
RightToeBase       74         0 -0.050796  0.132842  0.222094  1.560846  0.221767
RightToeEnd        75  0.000095 -0.016344  0.064606  0.208397  1.562215   0.20809
"""
_RELAXED_HANDS = """
LeftHandThumb1      0.021056  0.171332 -0.103462
LeftHandThumb2      0.123918 -0.018186 -0.190242
LeftHandThumb3             0  0.153149         0
LeftHandIndex1     -0.043048    0.0443  -0.03122
LeftHandIndex2       0.08764  0.074259 -0.180487
LeftHandIndex3             0         0   -0.3661
LeftHandIndex4     -0.054073  0.053901 -0.368947
LeftHandMiddle1    -0.012558  0.039262 -0.023525
LeftHandMiddle2     0.053797  0.000313 -0.372543
LeftHandMiddle3            0         0 -0.241225
LeftHandMiddle4    -0.015345  -0.00123 -0.416933
LeftHandRing1       0.014617  0.029278 -0.005344
LeftHandRing2       0.022785 -0.001198 -0.248162
LeftHandRing3       0.014877 -0.009908 -0.597054
LeftHandRing4       0.023894  0.012961 -0.349802
LeftHandPinky1      0.009166   0.01349 -0.060105
LeftHandPinky2       0.04432 -0.062184 -0.276417
LeftHandPinky3             0         0 -0.110633
LeftHandPinky4     -0.074806  0.076633 -0.313287
RightHandThumb1    -0.053662 -0.092768  0.036574
RightHandThumb2     0.122511   0.00079  0.249848
RightHandThumb3            0 -0.221493         0
RightHandIndex1    -0.049731 -0.034858  0.028205
RightHandIndex2     0.090076  -0.06911  0.085599
RightHandIndex3            0         0  0.192344
RightHandIndex4    -0.042941 -0.070227  0.209592
RightHandMiddle1   -0.025763 -0.033951  0.022106
RightHandMiddle2    0.065812  0.018559  0.257876
RightHandMiddle3   -0.112735 -0.037718  0.246926
RightHandMiddle4   -0.011633  0.000549  0.342652
RightHandRing1     -0.000476 -0.026376  0.006154
RightHandRing2      0.028651  0.070756  0.351484
RightHandRing3             0         0  0.327899
RightHandRing4      0.025112 -0.006061  0.187743
RightHandPinky1    -0.010275  0.005049  0.057165
RightHandPinky2     0.000237  0.211386  0.369544
RightHandPinky3            0         0   0.14247
RightHandPinky4     -0.07481 -0.079527  0.317948
"""
_BODY = """
Hips Spine1 Spine2 Chest Neck1 Neck2 Head Jaw LeftEye RightEye LeftShoulder LeftArm LeftForeArm
LeftHand LeftHandThumbEnd LeftHandMiddleEnd RightShoulder RightArm RightForeArm RightHand
RightHandThumbEnd RightHandMiddleEnd LeftLeg LeftShin LeftFoot LeftToeBase RightLeg RightShin
RightFoot RightToeBase
"""

_NAMES, _ROWS = parse_table(_JOINTS)
SOMA77 = skeleton_from_rows(_NAMES, _ROWS)
BVH_AXES = quat.from_rotvec(_ROWS[:, 4:])


def _soma30() -> Skeleton:
    """SOMA's 30-joint subset, with each joint hung from its nearest ancestor in the subset."""
    joints = [SOMA77.index(name) for name in _BODY.split()]
    parents = [-1]
    for joint in joints[1:]:
        ancestors = [above for above in SOMA77.lineage(joint)[:-1] if above in joints]
        parents.append(joints.index(ancestors[-1]))
    return Skeleton.from_positions(_BODY.split(), parents, SOMA77.rest_positions[joints])


SOMA30 = _soma30()


def with_fingers(clip: Clip) -> Clip:
    """A SOMA-30 clip on all 77 joints, with relaxed hands."""
    names, rotvecs = parse_table(_RELAXED_HANDS)
    rotations = quat.identity(len(clip), len(SOMA77))
    rotations[:, [SOMA77.index(name) for name in names]] = quat.from_rotvec(rotvecs)
    rotations[:, [SOMA77.index(name) for name in SOMA30.names]] = clip.rotations
    return clip.replace(
        skeleton=SOMA77, rotations=rotations, translations=None, resting=frozenset()
    )
