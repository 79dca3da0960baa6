"""The real ONNX Runtime on the CPU, behind a stand-in for a card whose driver resets."""

import gc
import weakref

import pytest

from glitchwatch.detectors import runtime

CUDA, DML, CPU = "CUDAExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider"


class Card:
    """As in Direct3D 12, a session dies with its device, and while one is held none can open."""

    def __init__(self):
        self.provider, self.resets, self.is_up = DML, 0, True
        self.fault = self.fail
        self.spoil = lambda session, outputs: outputs
        self.lacks = None  # an operator, which ONNX Runtime would leave to the CPU
        self.sessions, self.opens, self.uploads = weakref.WeakSet(), 0, []

    def reset(self):
        self.resets, self.is_up = self.resets + 1, False

    def fail(self, outputs=None):
        raise RuntimeError("887A0005 The GPU device instance has been suspended.\nat some address")

    def open(self, session):
        self.opens += 1
        if not self.is_up or any(held.resets != self.resets for held in self.sessions):
            self.fail()
        session.resets = self.resets
        self.sessions.add(session)


@pytest.fixture(name="card")
def card_fixture(monkeypatch):
    ort, card = runtime.onnxruntime(), Card()

    class OrtSession(ort.InferenceSession):
        def __init__(self, model, options, providers, **more):
            self.asked = providers[0][0]
            if self.asked != CPU:
                card.open(self)
            self.is_half = b"/float16" in model
            if options.get_session_config_entry("session.disable_cpu_ep_fallback") == "1":
                if card.lacks and card.lacks.encode() in model:
                    raise RuntimeError("some nodes are assigned to the default CPU EP")
                options = ort.SessionOptions()
                options.intra_op_num_threads = 1
            super().__init__(model, options, providers=[CPU], **more)

        def get_providers(self):
            return [self.asked]

        def run(self, names, inputs):
            outputs = super().run(names, inputs)
            if self.asked == CPU:
                return outputs
            card.uploads.append(list(inputs))
            return card.spoil(self, outputs) if self.resets == card.resets else card.fault(outputs)

    monkeypatch.setattr(ort, "InferenceSession", OrtSession)
    monkeypatch.setattr(ort, "get_available_providers", lambda: [card.provider, CPU])
    monkeypatch.setattr(ort, "preload_dlls", lambda: None)
    monkeypatch.setattr(runtime, "_REOPEN_PAUSES_S", (0, 0))
    monkeypatch.setattr(runtime, "_GPU_SESSIONS", weakref.WeakSet())
    gc.freeze()  # or each collection would walk all that the test run has imported
    yield card
    gc.unfreeze()
