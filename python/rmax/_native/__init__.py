"""The Python side of the boundary with `rmax._core`: what Rust calls back."""
