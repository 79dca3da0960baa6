"""Stands in for the person at an unattended PC: keeps it awake, and notices when it locks."""
