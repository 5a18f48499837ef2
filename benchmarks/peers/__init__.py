"""The peers beside us. `make bench-peers` runs this in an environment of their own."""

from peers import toolkits as toolkits  # before anything else imports MMOCR
