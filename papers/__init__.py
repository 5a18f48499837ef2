"""One self-contained package per method. Each exports its `Paper` subclass as `PAPER`."""
