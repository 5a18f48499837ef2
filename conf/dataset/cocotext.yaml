name: cocotext
long_side: {quick: 960, full: 1280}
