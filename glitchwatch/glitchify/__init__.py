"""Seeded glitch synthesis with masks."""
