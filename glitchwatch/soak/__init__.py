"""Runs a game unattended: launches it, watches it, and starts it again when it crashes or hangs."""
