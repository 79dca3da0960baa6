"""Tells XWayland, whose screen is black or unreadable, from a real X server."""

from Xlib.display import Display


def is_xwayland(display: Display) -> bool:
    if display.has_extension("XWAYLAND"):
        return True
    if not display.has_extension("RANDR"):
        return False
    # Older ones, as in Debian 12, lack that extension, and name monitors XWAYLAND0 and so on.
    found = display.screen().root.xrandr_get_screen_resources_current()
    outputs = (display.xrandr_get_output_info(n, found.config_timestamp) for n in found.outputs)
    return any(output.name.startswith("XWAYLAND") for output in outputs)
