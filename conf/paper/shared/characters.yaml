# The same for every character method, unless its own file says otherwise. See docs/supervision.md.
thresholds: [0.15, 0.25, 0.35, 0.45, 0.6]
characters: synth
rounds: 2
