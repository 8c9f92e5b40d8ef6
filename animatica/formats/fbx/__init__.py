"""Binary FBX, edited in place without Blender. Reading it as a clip is left to Blender."""
