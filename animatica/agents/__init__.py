"""The verbs as tools for an agent, over the Model Context Protocol (MCP).

`server` is the only module that uses the `mcp` SDK. `verb_tools` and `repair_tools` are the tools,
and `schemas` makes their parameters from the tasks' declared options.
"""
