"""Reports play in which the red health bar is gone. Install it with `pip install .`."""

from collections.abc import Iterator

from glitchwatch import Box, Detector, Finding, Sample

HEALTH_BAR = Box(left=0.05, top=0.9, right=0.3, bottom=0.95)


class MissingHud(Detector):
    kinds = ("missing_hud",)

    def feed(self, sample: Sample) -> Iterator[Finding]:
        if sample.state != "playing":
            return
        picture = sample.frame.rgb()
        bar = picture[HEALTH_BAR.slices(*picture.shape[:2])]
        is_red = (bar[..., 0] > 150) & (bar[..., 1:].max(axis=2) < 90)
        if is_red.mean() < 0.05:  # even a dying player has a sliver
            yield sample.finding("missing_hud", HEALTH_BAR)
