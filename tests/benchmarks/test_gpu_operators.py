import onnx
import pytest

from benchmarks.gpu_operators import gpu_graphs, without_kernel
from glitchwatch.detectors import dinov2
from glitchwatch.detectors.still.model_file import find_model
from glitchwatch.detectors.still.second_stage import SHIPPED


def test_cuda_and_directml_list_every_operator_that_they_would_be_given():
    graphs = dict(gpu_graphs("default", (1440, 2560)))
    graphs["paper"] = find_model("paper").read_bytes()
    assert len(graphs) == 9
    for name, graph in graphs.items():
        assert without_kernel(graph)[1] == {"CUDA": [], "DirectML": []}, name


def test_the_quantised_file_would_not_stay_on_cuda():
    _, missing = without_kernel((SHIPPED / dinov2.FILE).read_bytes())
    assert {each.split("-")[0] for each in missing["CUDA"]} == {
        "DynamicQuantizeLinear",
        "MatMulInteger",
    }
    assert missing["DirectML"] == []


@pytest.mark.parametrize(("opset", "element"), [(18, "uint8"), (21, "float")])
def test_another_type_or_opset_is_noticed(opset, element):
    head = f'<ir_version: 10, opset_import: ["" : {opset}]>'
    text = f"{head} sum ({element}[1] x) => ({element}[1] y) {{ y = Add(x, x) }}"
    _, missing = without_kernel(onnx.parser.parse_model(text).SerializeToString())
    assert len(missing["CUDA"]) == 1
