"""An `Engine` served over HTTP. Needs the `server` extra."""
