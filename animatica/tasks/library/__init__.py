"""The motion library's tasks: indexing files, and `Library`, which Python and the panel use."""
