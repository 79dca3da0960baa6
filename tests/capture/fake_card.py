"""A stand-in for a card's decoder: the software one, which says nothing of damage."""

import av

from glitchwatch.capture.files import container, hardware


def decode_on_a_fake_card(monkeypatch, fails_after=None):
    class OnCard(container.Container):
        def __init__(self, path, hwaccel=None, is_rough=False):
            super().__init__(path, is_rough=is_rough)
            self.is_card = hwaccel is not None

        def decode(self):
            for number, frame in enumerate(super().decode()):
                if not self.is_card:
                    yield frame
                elif fails_after is not None and number >= fails_after:
                    yield None
                elif frame:
                    yield unflagged(frame)

    monkeypatch.setattr(hardware, "Container", OnCard)


def unflagged(frame):
    copy = av.VideoFrame.from_ndarray(frame.to_ndarray(format="nv12"), format="nv12")
    copy.pts, copy.colorspace, copy.color_range = frame.pts, frame.colorspace, frame.color_range
    return copy
