"""The Capture panel."""
