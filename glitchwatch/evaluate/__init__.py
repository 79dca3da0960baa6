"""Measures models on clean, painted, misrendered and collected pictures."""
