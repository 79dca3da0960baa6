"""Runs a command so that its output is kept, and nothing that it starts outlives glitchwatch."""
