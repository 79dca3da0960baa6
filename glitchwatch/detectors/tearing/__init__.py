"""Finds frames that are made of two moments."""
