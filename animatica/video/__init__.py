"""Motion capture from video: `tracking` finds landmarks, and `lifting` makes clips of them."""
