"""One module for each verb: a frozen dataclass of its options, and the task that takes them.

A task that ends returns what `--json` prints.
"""
