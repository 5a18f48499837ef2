"""Hydra groups: `paper`, `dataset` and `budget`."""
