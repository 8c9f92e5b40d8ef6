"""Recorded footwork: the library's starts, stops, pivots and side steps, under a take's body."""
