"""Keeps an unattended PC awake, and notices when its screen locks."""
