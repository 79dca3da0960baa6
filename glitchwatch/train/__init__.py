"""The corpus, training, export and evaluation."""
