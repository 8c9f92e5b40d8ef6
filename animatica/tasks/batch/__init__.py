"""Runs a task on many files.

`search` finds the files, and `runner` runs a job for each on one of the `executors`. An
`OutputFolder` adds what a verb needs to write a file for each: names, and a `ledger` to resume by.
"""

from .output_folder import OutputFolder
from .results import Announce, Result, as_results, summary, with_status
from .runner import BatchOptions, BatchTask, run_batch
from .search import FoundFiles, find_files

__all__ = [
    "Announce",
    "BatchOptions",
    "BatchTask",
    "FoundFiles",
    "OutputFolder",
    "Result",
    "as_results",
    "find_files",
    "run_batch",
    "summary",
    "with_status",
]
