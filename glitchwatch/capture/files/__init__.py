"""Reads videos and screenshots."""
