"""`watch`, `daemon` and `capture`: a run that a person starts, sees and stops."""
