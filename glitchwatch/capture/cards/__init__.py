"""Captures from a capture card."""
