"""The Retarget, Fit and Roles panels."""
