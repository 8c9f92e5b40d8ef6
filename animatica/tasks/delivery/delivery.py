"""`Delivery`: checks where a task's takes are to go, and chooses how they are written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ...bake_options import BakeOptions
from ...errors import UsageError
from ...files import record_inputs
from ...formats.options import ReadOptions, WriteOptions
from ...formats.table import FORMATS, Format, output_format
from ...motion import Clip
from ...notes import Note, distinct, info, warning
from ...outputs import check_writable
from ...progress import Progress
from ...retargeting.mirroring import mirror
from ...retargeting.options import FitOptions
from ...retargeting.pipeline import retarget_with
from ...solve.root_motion import in_place
from ..environment import has_blender, require_blender
from ..options import TargetOptions
from ..reader import run_on_file
from ..worker import Worker
from ..writer import numbered_paths, replacing_scene, resample_for_output, write_clips
from . import pairs, preserving, scene_jobs
from .inputs import read_input, with_unique_names
from .rig_source import RigSource
from .scene_jobs import SceneToSave, TakeSummary, Written
from .take import Take, naming_errors

# What several takes are to each other: versions of one, a character's set, or two people at once.
Grouping = Literal["samples", "set", "pair"]


@dataclass(frozen=True)
class Delivery:
    """Where takes go. `source` is the rig that they are on, and `to` another to put them on.

    For a pair, `partner` is the second person's rig if that is not `to` as well, and `names_rigs`
    has each armature named after its take.

    Options that do not go together, and an output that is an input, are refused on creation.
    """

    output: Path
    writing: WriteOptions
    source: RigSource
    to: RigSource | None = None
    baking: BakeOptions = field(default_factory=lambda: BakeOptions("auto"))
    fitting: FitOptions = field(default_factory=FitOptions)
    partner: RigSource | None = None
    names_rigs: bool = False

    @classmethod
    def of(
        cls, source: RigSource, output: Path, writing: WriteOptions, target: TargetOptions
    ) -> "Delivery":
        """From a task's options. The target's scripts are trusted if the source's are."""
        reading = ReadOptions(
            armature=target.to_armature,
            roles=target.to_roles,
            trust_scripts=source.options.trust_scripts,
        )
        to, baking = RigSource.named(target.to, reading) if target.to else None, target.baking
        if writing.wants_root and baking.travel == "auto":
            baking = replace(baking, travel="root")
        return cls(output, writing, source, to, baking, target.fitting)

    def __post_init__(self) -> None:
        preserving.refuse_other_rig(self.writing, has_target=bool(self.to))
        if self.writing.preserve:
            preserving.check_preservable(self.source, self.output, self.writing)
        rig, travel = self.character, self.baking.travel
        is_overruled = rig and (rig.options.units or rig.options.up or rig.options.source_fps)
        if is_overruled:
            raise UsageError(
                "motion read with --units, --up or --source-fps no longer fits its rig; "
                "write it to a format that holds no rig, such as .json"
            )
        has_carrier = rig or self._rewrites_input or (travel == "root" and self.writing.wants_root)
        if travel in ("root", "object") and not has_carrier:
            cure = ", or --add-root" if travel == "root" else ""
            raise UsageError(
                f"--travel {travel} needs a character, in a format that holds one{cure}"
            )
        keeps_controls = rig and self.format.name == "blend"
        if not keeps_controls and (self.baking.tolerance or self.baking.limbs != "fk"):
            raise UsageError(
                "--tolerance and --limbs need a character (the input, or --to), written as .blend"
            )
        if keeps_controls and self.writing.fps and rig and rig.format == FORMATS["blend"]:
            raise UsageError(
                "a .blend keeps its scene's rate; leave out --fps, or write FBX or glTF"
            )
        if self.to and self.partner and self.to.is_character != self.partner.is_character:
            raise UsageError("--to and --to-right must both be characters, or both skeletons")
        self._check_writable(self.output)

    @property
    def format(self) -> Format:
        return output_format(self.output, self.writing)

    @property
    def _rewrites_input(self) -> bool:
        """Whether the output is an edited copy of the input file."""
        return self.writing.preserve and preserving.is_rewritten(self.source, self.format)

    @property
    def character(self) -> RigSource | None:
        """The rig that Blender bakes the takes onto, meshes and all. None for any other output."""
        rig = self.to or self.source
        can_hold = self.format.holds_meshes and (self.format.needs_blender or has_blender())
        return rig if can_hold and rig.is_character and not self._rewrites_input else None

    def read(self, worker: Worker, progress: Progress, every: bool = False) -> list[Take]:
        """The source's chosen take, or `every` one. For its own rig, as Blender plays them."""
        path, as_played = self.source.source, self.character is self.source
        assert not isinstance(path, str)
        takes, _ = read_input(path, self.source.options, worker, progress, every, as_played)
        self._check_writable(self.output)
        self.check_room_for(len(takes))
        return takes

    def check_room_for(self, takes: int) -> None:
        """Refuse a set of so many takes if the output cannot hold them."""
        if takes > 1 and not (self.format.holds_many_takes or self._rewrites_input):
            raise UsageError(
                f"{self.format.label} holds one take, and there are {takes}; "
                "write .glb, .fbx or .blend"
            )

    def deliver(
        self,
        takes: Sequence[Take],
        worker: Worker,
        progress: Progress,
        grouping: Grouping = "samples",
    ) -> dict[str, Any]:
        """Write the takes. Returns the "outputs", the "takes" in them, and the "notes".

        A set shares one file. Samples go to numbered files, or all into a character's .blend, and a
        pair shares a scene if the output can hold one. "frames" and "fps" are the last take's.
        """
        is_pair = grouping == "pair"
        if is_pair and self.writing.engine:
            raise UsageError("--engine writes one character; capture each person with --person")
        share_a_scene = is_pair and self.format.holds_meshes and has_blender()
        as_actions = self.character and self.format.name == "blend" and not self.writing.preserve
        takes = self._prepared(takes, is_set=grouping == "set")
        in_one_file = grouping == "set" or share_a_scene or as_actions
        groups = [takes] if in_one_file else [[take] for take in takes]
        paths = numbered_paths(self.output, len(groups))
        for path in paths:
            self._check_writable(path)
        notes: list[Note] = []
        summaries: list[TakeSummary] = []
        for number, (group, path) in enumerate(zip(groups, paths, strict=True)):
            delivery = replace(self, to=self.partner) if number and self.partner else self
            file_notes, written = delivery._write(group, path, share_a_scene, worker, progress)
            notes, summaries = notes + file_notes, summaries + written
        if is_pair and not share_a_scene:
            notes.append(
                info("pair_in_two_files", "The files hold left, then right, with one origin")
            )
        if not (self.to or as_actions):
            notes += preserving.preserve_hint(self.source, self.format, self.writing)
        return {
            "outputs": list(map(str, paths)),
            "frames": summaries[-1].frames,
            "fps": summaries[-1].fps,
            "takes": list(map(asdict, summaries)),
            "notes": distinct(notes),
        }

    def _prepared(self, takes: Sequence[Take], is_set: bool) -> list[Take]:
        """The takes mirrored and resampled as asked. Those of a set get one rate and own names."""
        fps = self.writing.fps
        if is_set and len(takes) > 1 and not self._rewrites_input:
            fps = fps or Counter(take.clip.fps for take in takes).most_common(1)[0][0]
            clips = with_unique_names([take.clip for take in takes])
            takes = [take.changed_to(clip) for take, clip in zip(takes, clips, strict=True)]
        if self.writing.mirror:
            takes = [take.replaced_by(_mirrored(take.clip, len(takes))) for take in takes]
        if self.writing.preserve:
            takes = [take.under_its_own_name() for take in takes]
        return [t.changed_to(resample_for_output(t.clip, fps or t.clip.fps)) for t in takes]

    def _check_writable(self, path: Path) -> None:
        """Refuse an output before the long work, as far as the inputs are known by then."""
        sources = (rig.source for rig in (self.source, self.to, self.partner) if rig)
        record_inputs(source for source in sources if isinstance(source, Path))
        check_writable(path)

    def _write(
        self, takes: list[Take], path: Path, as_pair: bool, worker: Worker, progress: Progress
    ) -> Written:
        """Write one file, in whichever way suits it."""
        if self._rewrites_input:
            source, options = self.source.source, self.source.options
            assert isinstance(source, Path)
            travel = self.baking.travel
            notes = preserving.rewrite_input(source, options, takes, path, travel, worker, progress)
            return notes, [TakeSummary.of(take.clip) for take in takes]
        if self.character:
            return self._save_scene(takes, path, as_pair, worker, progress)
        clips = [take.clip for take in takes]
        if self.to:
            body = self.to.body(worker, progress)
            for number, clip in enumerate(clips):
                if number and self.partner:
                    body = self.partner.body(worker, progress)
                with naming_errors(clip, len(clips)):
                    clips[number] = retarget_with(clip, body, self.fitting, progress)
        summaries = list(map(TakeSummary.of, clips))
        if self.baking.travel == "in_place":
            clips = list(map(in_place, clips))
        if as_pair:
            notes, summaries = self._save_scene(
                list(map(Take, clips)), path, True, worker, progress
            )
        else:
            writing, root_travels = self._writing_for(clips[0]), self.baking.travel == "root"
            notes = write_clips(clips, path, writing, progress, worker, root_travels)
        return [*self._mesh_warnings(), *notes], summaries

    def _mesh_warnings(self) -> list[Note]:
        """A warning if the rig has a mesh that the format could hold, for an output without it."""
        rig = self.to or self.source
        if not self.format.holds_meshes or not rig.has_meshes:
            return []
        cause = "would need Blender" if rig.is_character else "has no skin"
        return [warning("mesh_left_out", f"Only the skeleton is written: the mesh {cause}")]

    def _writing_for(self, clip: Clip) -> WriteOptions:
        """Options that keep the rig which was asked for: no format may swap it for its own."""
        writing = replace(self.writing, mirror=False)  # which is done already
        if not self.to or self.format.holds(clip.skeleton):
            return writing
        is_any_npz = self.format.name == "amass" and not writing.format
        if is_any_npz and FORMATS["kimodo"].holds(clip.skeleton):
            return replace(writing, format="kimodo")
        if is_any_npz and clip.skeleton.robot:
            return replace(writing, format="tracking-npz")
        raise UsageError(
            f"{self.format.label} cannot hold that rig; leave out --to, or write BVH or glTF"
        )

    def _save_scene(
        self, takes: list[Take], path: Path, as_pair: bool, worker: Worker, progress: Progress
    ) -> Written:
        """Have Blender write one file: the character with the takes baked, or a pair of people."""
        rig, baking = self.character, self.baking
        if as_pair:
            require_blender(f"writing two people as {self.format.label}")
        # Tweak controls are left at rest for the animator, and only a .blend has controls.
        if self.format.name != "blend":
            baking = replace(baking, exact_tweaks=True)
        writing = replace(self.writing, format=self.format.name)
        playing = takes[0 if as_pair else -1].clip
        takes = [replace(take, original=None) for take in takes]  # the worker has it in its scene
        with (
            replacing_scene(path, self.format, playing, worker, progress) as scratch,
            pairs.partner_file(self.partner if rig else None, worker, progress) as partner,
        ):
            fitting = self.fitting if self.to else None
            saving = SceneToSave(takes, scratch, writing, baking, fitting, partner, self.names_rigs)
            if not rig:
                return worker.run(pairs.save_bare_pair, progress, saving=saving)
            assert not isinstance(rig.source, str)
            job = pairs.save_character_pair if as_pair else scene_jobs.save_character
            notes, summaries = run_on_file(
                rig.source, job, worker, progress, as_scene=True, options=rig.options, saving=saving
            )
        return preserving.without_set_aside(notes) if writing.preserve else notes, summaries


def _mirrored(clip: Clip, takes: int) -> Clip:
    with naming_errors(clip, takes):
        return mirror(clip)
