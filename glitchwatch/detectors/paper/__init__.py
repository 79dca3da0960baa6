"""The features of "Automating Artifact Detection in Video Games", section 3."""
