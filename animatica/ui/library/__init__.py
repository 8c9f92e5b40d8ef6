"""The Library panel: get and index clips, search them, and make a take from a sentence."""
