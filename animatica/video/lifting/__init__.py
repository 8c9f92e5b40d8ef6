"""From landmarks to a 3D clip that stands on the floor. `pipeline.lift` runs the stages."""
