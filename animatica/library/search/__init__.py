"""Finding clips: by words, by example, and tags for the clips that have no label."""
