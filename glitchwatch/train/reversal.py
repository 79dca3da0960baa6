"""Gradient reversal, with which a network learns to defeat a classifier that reads its features."""

from torch import Tensor


def reverse_gradient(x: Tensor, weight: float) -> Tensor:
    """`x` unchanged. The gradient that comes back through it is multiplied by `-weight`."""
    constant = x.detach()
    return constant - weight * (x - constant)
