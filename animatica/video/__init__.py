"""People's motion out of footage: landmarks are estimated, lifted to a clip, and compared."""
