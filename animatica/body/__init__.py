"""What a skeleton means: its hierarchy, humanoid roles and legs, and the standard skeletons."""
