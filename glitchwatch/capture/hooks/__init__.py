"""Frames from inside a game."""
