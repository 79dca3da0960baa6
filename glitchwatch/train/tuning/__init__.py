"""Fine-tunes a default model on one studio's footage and reviewed incidents."""
