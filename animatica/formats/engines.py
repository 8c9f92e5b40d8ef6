"""What each game engine expects of a character's file. `docs/pipeline.md` gives the sources."""

from dataclasses import dataclass

from ..notes import Note, info


@dataclass(frozen=True)
class GameEngine:
    """An engine's conventions for FBX. A glTF is always in metres with Y up.

    label        its name for people
    fbx_up       the FBX's up axis, "y" or "z"
    fbx_unit     the FBX's unit in metres. No node is scaled to make up for another one
    reads_gltf   it imports glTF without a further package
    takes_per_fbx  the most takes that its documentation promises to read from one FBX, if limited
    """

    label: str
    fbx_up: str
    fbx_unit: float
    reads_gltf: bool = True
    takes_per_fbx: int | None = None

    def notes(self, format_name: str, takes: int) -> list[Note]:
        """What to know before this engine imports a file of this format with so many takes."""
        if format_name != "fbx" and not self.reads_gltf:
            text = f"{self.label} reads glTF only with a package such as glTFast; FBX needs none"
            return [info("engine_needs_package", text)]
        if format_name == "fbx" and takes > (self.takes_per_fbx or takes):
            text = f"{self.label} documents one take for each FBX; if it skips any, write one each"
            return [info("engine_takes_per_file", text)]
        return []


ENGINES = {
    "unreal": GameEngine("Unreal", "z", 0.01, takes_per_fbx=1),
    "unity": GameEngine("Unity", "y", 1.0, reads_gltf=False),
    "godot": GameEngine("Godot", "y", 1.0),
}
ENGINE_FORMATS = ("fbx", "glb", "gltf")
