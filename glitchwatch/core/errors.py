"""The one error that users are shown."""


class GlitchwatchError(Exception):
    """A job cannot be done. The message names the cause and the remedy."""
