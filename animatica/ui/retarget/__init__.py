"""The Retarget and Roles panels."""
