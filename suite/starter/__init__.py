"""What `curvebench new` copies: a small method that works."""
