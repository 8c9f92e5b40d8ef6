"""The Check panel: finding defects and repairing them."""
