"""Reading an armature's motion as a clip. Start at `sampler`."""
