"""The names of the kinds of glitch. Scripts match on them, so they never change."""

PAPER_KINDS = (
    "shader",
    "shapes",
    "discoloration",
    "morse_code",
    "dotted_lines",
    "parallel_lines",
    "triangulation",
    "line_pixelation",
    "stuttering",
    "tearing",
)
RENDERER_KINDS = ("missing_texture", "texture_garbage", "black_region", "broken_geometry")
SINGLE_FRAME_KINDS = PAPER_KINDS + RENDERER_KINDS
ANOMALY = "anomaly"
MANUAL = "manual"
DETECTED_KINDS = (*SINGLE_FRAME_KINDS, ANOMALY)  # those that a profile can switch off
