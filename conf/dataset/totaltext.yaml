name: totaltext
long_side: {quick: 768, full: 1152}
