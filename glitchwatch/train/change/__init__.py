"""Trains the two networks of the change detector on takes."""
