"""What every method shares: geometry, the loader, networks, losses and the training loop.

Points are `(x, y)` in pixels with y pointing down, and pixel `(row, column)` covers the unit square that starts at
`(column, row)`. Sizes are `(height, width)`. Angles are radians, clockwise on screen.
"""
