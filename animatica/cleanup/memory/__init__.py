"""Repairs that a reviewer has approved, kept so that like defects can be repaired the same way.

`profiles` says which defects are alike. `remedies` turns an approved step into a form that fits
another take, and back. `store` keeps the remedies in an SQLite file.
"""
