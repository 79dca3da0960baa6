"""Downloads published weights, each at a pinned revision."""

from torch import Tensor

from glitchwatch.core.errors import GlitchwatchError

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def download(name: str, revision: str) -> dict[str, Tensor]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        return load_file(hf_hub_download(name, "model.safetensors", revision=revision))
    except Exception as error:
        raise GlitchwatchError(
            f"Cannot download the backbone {name} from huggingface.co "
            f"({type(error).__name__}). Training needs to reach it once; it is then cached."
        ) from error
