"""MMCP, the HTTP protocol for motion generation: its wire format, a client and a server."""
