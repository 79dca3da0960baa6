"""Half precision, where the processor makes it worth while."""

import torch


def mixed_precision() -> torch.autocast:
    """With bfloat16 instructions, training is much faster. Without, it would be slower."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def working_type(device: torch.device) -> torch.dtype:
    """What the layers compute in, here and now. Bytes are exact in either."""
    is_mixed = torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if is_mixed else torch.float32
