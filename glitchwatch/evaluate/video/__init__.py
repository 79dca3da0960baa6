"""Measures incidents on video: on files, and on games as they are played."""
