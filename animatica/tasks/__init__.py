"""Whole jobs on files, as blocking functions. The command and the panel are thin covers over these.

`verbs` has one task for each of the command's verbs, and `batch` runs any of them on many files.
The other modules are the steps that tasks share.
"""
