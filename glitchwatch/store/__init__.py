"""Incident folders and their index."""
