"""Files, frames and arrays to one validated collection of series."""
