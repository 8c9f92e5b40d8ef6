"""glTF 2.0, as JSON or GLB. It is a file format, and also the form of a server's replies."""
