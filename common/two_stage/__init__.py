"""Detectors that propose upright boxes, and then describe the word in each. Boxes are `(left, top, right, bottom)`."""
