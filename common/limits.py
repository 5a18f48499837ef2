"""Limits on what users supply, all far above real use. docs/datasets.md lists them."""

MAX_VERTICES = 10_000
MAX_REGIONS_PER_IMAGE = 50_000
MAX_COORDINATE = 1e7
MAX_FILES = 2_000_000
MAX_LABEL_FILE_BYTES = 2**25
"""One image's label or prediction file."""
MAX_LABEL_BYTES = 2**32
"""All label or prediction files together, unpacked."""
MAX_ARCHIVE_BYTES = 2**37
"""A dataset's archive, unpacked."""
