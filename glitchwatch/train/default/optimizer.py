"""Muon for the inner kernels and AdamW for the rest.

Muon (Jordan et al., 2024) gives every direction of a kernel's update the same size. torch's own
takes no convolutions, and always works in bfloat16, which most processors only emulate.
"""

from typing import Any

import torch
from torch import Tensor, nn

from glitchwatch.train.precision import mixed_precision

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.05
_KERNEL_RATE = 0.2  # times the root of the longer side, this matches the size of AdamW's steps
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MIN_OUTPUTS = 32  # a layer that gives logits is left to AdamW


class Optimizer:
    def __init__(self, network: nn.Module) -> None:
        self._parameters = list(network.parameters())
        self._kernels = [p for p in self._parameters if _is_inner_kernel(p)]
        self._velocities = [torch.zeros_like(kernel) for kernel in self._kernels]
        others = [p for p in self._parameters if not _is_inner_kernel(p)]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True)

    def step(self, loss: Tensor, rate: float) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self._parameters, 3.0)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        with torch.no_grad(), mixed_precision():
            for kernel, velocity in zip(self._kernels, self._velocities, strict=True):
                assert kernel.grad is not None
                velocity.mul_(_MOMENTUM).add_(kernel.grad)
                update = _orthogonal(kernel.grad.add(velocity, alpha=_MOMENTUM).flatten(1))
                size = rate * _KERNEL_RATE * max(update.shape) ** 0.5
                kernel.mul_(1 - rate * _WEIGHT_DECAY).sub_(update.view(kernel.shape), alpha=size)

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "velocities": self._velocities}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for velocity, saved in zip(self._velocities, state["velocities"], strict=True):
            velocity.copy_(saved)


def _is_inner_kernel(parameter: Tensor) -> bool:
    return parameter.ndim == 4 and len(parameter) >= _MIN_OUTPUTS


def _orthogonal(matrix: Tensor) -> Tensor:
    """The same matrix with all its singular values near 1."""
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (torch.linalg.matrix_norm(matrix) + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
