"""Results as one self-contained HTML page, and the same plots for notebooks."""
