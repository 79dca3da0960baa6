"""Wiring only: each command imports what it needs when it runs."""
