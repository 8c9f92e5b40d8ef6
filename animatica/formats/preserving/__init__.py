"""What the formats share to write a result in its input's own conventions.

A format's `rewrite` opens the input again and changes only the values that differ. So whatever
reading set aside, such as units, axes, helper bones, meshes and other takes, stays as it was.
"""
