"""What the capture verb and the panel's Capture Video share."""
