"""How well incidents of repeated renderer faults are grouped. docs/results.md has the method."""
