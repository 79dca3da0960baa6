"""The default model: a network of specialists on pixel evidence and a pretrained backbone."""
