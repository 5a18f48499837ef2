"""The one exception that the command line shows without a traceback."""


class UserError(ValueError):
    """Bad input or a failed run, with a message that names the cause and the remedy."""
