"""Detecting characters, and grouping them into words. A character is an upright `(left, top, right, bottom)` box."""
