"""What a robot's model means: its limbs, its soles and surface, and the built-in models."""
