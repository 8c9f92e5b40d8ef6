"""A body against the ground: floor, contacts, foot locking, IK, root motion and rest pose."""
