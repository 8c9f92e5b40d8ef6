"""The motion library: an index of clips, searched by words or by example."""
