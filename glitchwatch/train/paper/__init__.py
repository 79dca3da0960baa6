"""The specialist ensemble of "Automating Artifact Detection in Video Games"."""

from glitchwatch.train.paper.recipe import train_paper

__all__ = ["train_paper"]
