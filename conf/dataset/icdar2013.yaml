name: icdar2013
long_side: {quick: 640, full: 1152}
