"""Builds the Windows download. `scripts/build-windows-zip` runs it."""
