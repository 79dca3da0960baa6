"""Seeded glitch synthesis with masks."""

from glitchwatch.glitchify.painting import PRESETS, Painted, paint

__all__ = ["PRESETS", "Painted", "paint"]
