"""Encodes the recent past into a ring, and cuts clips from it."""
