"""Captures a monitor or a window."""
