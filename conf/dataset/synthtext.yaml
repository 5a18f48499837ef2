name: synthtext
long_side: {quick: 640, full: 800}
