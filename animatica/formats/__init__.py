"""File formats, in numpy alone. `table` says which format a file is."""

__all__: list[str] = []
