name: synth
long_side: {quick: 384, full: 640}
images: null # per split, in place of 1,000 and 200
