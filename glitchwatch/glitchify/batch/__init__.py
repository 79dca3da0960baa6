"""The `glitchify` command: paints files, and records what it painted."""
