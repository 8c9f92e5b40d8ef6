"""What is worked out once for each clip that is indexed: its motion, features and spans."""
