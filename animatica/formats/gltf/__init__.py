"""glTF 2.0, as JSON or GLB: the form that takes come back in, and a file format."""
