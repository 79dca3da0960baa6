"""Incident folders, their index, and issues."""

DEFAULT_QUOTA_BYTES = 10 * 10**9
NO_QUOTA = 0
