"""The errors that users are shown."""


class GlitchwatchError(Exception):
    """A job cannot be done. The message names the cause and the remedy."""


class DetectorError(GlitchwatchError):
    """A studio's detector has raised, hung, or reported what it may not."""


def explain(error: BaseException) -> str:
    if isinstance(error, GlitchwatchError):
        return str(error).rstrip(".")
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"[:300].rstrip(".")
