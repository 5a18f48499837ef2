"""Annotation formats, the named datasets, downloads and the synthetic generator."""
