"""Files that only Blender can open or write: .blend, FBX, USD, and glTF with its meshes."""
