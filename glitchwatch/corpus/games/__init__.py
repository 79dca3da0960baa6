"""Installs, launches and plays the games, live or a frame at a time."""
