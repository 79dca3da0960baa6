"""Freezes, hitches and black screens, which are defined by time."""
