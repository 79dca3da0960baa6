"""Glitches that exist only over time, added to a stream a frame at a time."""
