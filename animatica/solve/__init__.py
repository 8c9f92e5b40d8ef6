"""A body against the ground: the floor, foot contacts, foot locking, IK and root motion."""
