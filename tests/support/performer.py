"""A text model on loopback that performs one motion, and knows nothing of a character's mesh."""

import json

from animatica import retarget
from animatica.formats import reference
from animatica.formats.gltf import writer
from animatica.mmcp.request import parse_request
from animatica.shots.builtin import BUILT_IN_MODEL

from .servers import Scripted


def performer(motion, retargets=True, change=lambda take: take):
    """A server that answers any prompt with the start of a `motion` at 30 fps, constraints or not.

    It `retargets` onto the request's skeleton, or else animates only the motion's own. `change`
    is applied to the take last.
    """

    def answer(handler, body):
        shot = parse_request(json.loads(body), BUILT_IN_MODEL).shot
        take = motion[: shot.frames]
        if not take.skeleton.matches(shot.skeleton):
            take = retarget(take, shot.skeleton, relax_fingers=False)
        take = change(take)
        described = {"fps": 30, "samples": [{"num_frames": len(take)}]}
        handler.reply(200, writer.encode([take], True, extensions={"MMCP_motion": described}))

    model = {
        "supported_segments": ["text", "motion_reference"],
        "supports_retargeting": retargets,
        "canonical_skeleton": reference.skeleton_json(motion.skeleton),
    }
    return Scripted(model, answer)
