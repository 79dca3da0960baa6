"""Receives streams, examines them and records their clips."""
