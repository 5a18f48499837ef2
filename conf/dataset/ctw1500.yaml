name: ctw1500
long_side: {quick: 640, full: 1024}
