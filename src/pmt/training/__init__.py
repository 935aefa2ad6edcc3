"""Pretraining: views, the loop, checkpoints and devices."""
