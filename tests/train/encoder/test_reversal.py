import pytest
import torch

from glitchwatch.train.encoder.network import reverse_gradient


@pytest.mark.parametrize("weight", [0.0, 0.3, 2.0])
def test_values_pass_unchanged_and_gradients_come_back_reversed(weight):
    x = torch.tensor([1e-8, -3.7, 5e7], requires_grad=True)
    slopes = torch.tensor([1.0, -2.0, 4.0])
    passed = reverse_gradient(x, weight)
    (passed * slopes).sum().backward()
    assert torch.equal(passed, x)
    assert torch.allclose(x.grad, -weight * slopes)
