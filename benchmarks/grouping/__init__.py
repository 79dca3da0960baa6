"""How well incidents of repeated renderer faults are grouped. docs/issues.md has the method."""
