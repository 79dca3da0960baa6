"""Keeps the recent past of a live run, and cuts an incident's time line out of it."""
