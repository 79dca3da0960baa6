"""Frames, findings and the pipeline: no threads, clock, sockets or disk."""
