"""The wire protocol and the Python sender."""
