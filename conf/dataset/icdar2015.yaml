name: icdar2015
long_side: {quick: 1280, full: 1920}
