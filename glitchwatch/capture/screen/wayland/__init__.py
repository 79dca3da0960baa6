"""A Wayland desktop's window or monitor, through the ScreenCast portal and PipeWire."""
