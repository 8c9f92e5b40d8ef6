"""The Reference panel: Send Reference, and what is done with the take that comes back."""
