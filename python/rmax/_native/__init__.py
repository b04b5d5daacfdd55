"""The Python side of the boundary with `rmax._core`: what Rust calls back."""

# Rust would import this at the first LP. But if Python exits while a daemon thread is doing that, the process aborts.
from rmax._native import highs as highs
