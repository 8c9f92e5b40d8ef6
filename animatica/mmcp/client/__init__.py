"""An `Engine` that runs on an MMCP server. Importing its modules imports requests."""
