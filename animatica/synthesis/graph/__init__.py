"""A motion graph (Kovar et al. 2002) of one reference: building it, and playing its paths."""
