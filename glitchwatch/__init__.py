"""Watches a running game, spots rendering glitches and saves each as a clip."""

__version__ = "0.1.0"
