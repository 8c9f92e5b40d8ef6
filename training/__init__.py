"""Trains the network that lifts BlazePose's landmarks to 3D motion. Run it with `make train`."""
