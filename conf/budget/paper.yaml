# A paper's own recipe. conf/recipe/PAPER/DATASET.yaml fills this in; docs/recipes.md explains the fields.
name: paper
version: 1
departures:
  mirror: Crops are never mirrored, blurred or given noise, and their scale is drawn from a range, not from a list.
architecture:
  frozen_stride: 0
  stride: 1
long_side: 8192
short_side: null
height: null
square: false
min_score: 0.0
