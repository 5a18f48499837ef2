name: mlt2017
long_side: {quick: 1024, full: 1920}
