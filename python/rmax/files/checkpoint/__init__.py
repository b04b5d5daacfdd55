"""Saved agents, and the migrations of what earlier releases saved. `docs/checkpoints.md` gives the formats.

`import rmax` runs this file on its way to `pickles1`, so it imports nothing.
"""
