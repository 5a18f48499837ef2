name: svt
long_side: {quick: 1024, full: 1280}
