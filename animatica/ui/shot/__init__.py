"""The Shot and Constraints panels: their saved settings, and the `Shot` built from them."""
