"""Frames in, incidents out. No threads, clock or disk."""
