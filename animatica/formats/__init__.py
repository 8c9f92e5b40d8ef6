"""File formats, read and written without Blender. `table` lists them and tells a file's format."""
