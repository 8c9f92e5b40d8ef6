"""From a video to each person's landmarks. All but `model_files` need the `video` extra."""
