"""Measures the real commands, each beside a baseline, for `doctor --benchmark` and benchmarks/."""
