"""Values for one property over a take's frames, and a scratch action to try them in."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

import bpy
from bpy.types import Object

from ..motion.arrays import Floats
from . import channels
from .keys import Keys
from .playback import Playback
from .state import swapped
from .values import read_values, write_values


@dataclass(frozen=True)
class Track:
    path: str
    values: Floats  # (T, components)
    stepped: bool = False

    def write(self, keys: Keys) -> None:
        keys.write(self.path, self.values, self.stepped)


def rotation_track(prefix: str, mode: str, rotations: Floats) -> Track:
    return Track(prefix + channels.rotation_channel(mode), channels.from_quat(rotations, mode))


class Trial:
    """Collects tracks. Those that are tried play on the rig, over `base`, until `cleanup` ends."""

    def __init__(
        self, armature: Object, base: Playback, frames: Floats, cleanup: ExitStack
    ) -> None:
        self.tracks: dict[str, Track] = {}
        self.frames = frames
        self._armature, self._base, self._cleanup = armature, base, cleanup
        self._keys: Keys | None = None
        if base != Playback.of(armature):
            cleanup.enter_context(swapped(armature, base))

    def attempt(self, track: Track) -> None:
        if self._keys is None:
            keys = self._keys = Keys(
                self._armature, self._base, ".Animatica trial", self.frames, splice=False
            )
            self._cleanup.callback(bpy.data.actions.remove, keys.action)
            trying = replace(self._base, action=keys.action, slot=keys.slot, values={})
            self._cleanup.enter_context(swapped(self._armature, trying))
        if track.path not in self.tracks:  # a scene that is being evaluated takes on the new values
            standing = read_values(self._armature, [track.path])
            self._cleanup.callback(write_values, self._armature, standing)
        self.tracks[track.path] = track
        track.write(self._keys)
        self._keys.action.update_tag()
