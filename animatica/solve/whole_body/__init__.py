"""The whole-body solver, and the tasks that can be stated to it.

A caller lists the `freedoms` that may change and the `tasks` to meet, and calls `solver.solve`.
"""
