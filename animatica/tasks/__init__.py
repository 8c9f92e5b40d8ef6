"""Whole jobs on files, as blocking functions. The command and the panel are thin covers over these.

Each verb has a module of its name, with a frozen dataclass of its options and one function that
takes them and returns what `--json` prints. `batch` runs any such function on many files.
"""
