"""Motion stored as named arrays: AMASS, Kimodo and GVHMR."""
