"""Is it as it should be? Compares a run with footage of a known-good build."""
