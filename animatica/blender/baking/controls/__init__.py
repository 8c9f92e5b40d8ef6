"""Finds out which of a rig's bones to key, and how each acts. Start at `finder`."""
