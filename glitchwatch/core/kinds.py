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
BLACK_REGION = "black_region"
TEARING = "tearing"  # one of the paper's, which adjacent frames also show
FREEZE, HITCH, BLACK_SCREEN, FLASH, FLICKER = TEMPORAL_KINDS = (
    "freeze",
    "hitch",
    "black_screen",
    "flash",
    "flicker",
)
ANOMALY = "anomaly"
REGRESSION = "regression"
MANUAL = "manual"
CRASH = "crash"
REPORT = "report"  # raised by the game's own code
# Those that a profile can switch off.
DETECTED_KINDS = (*SINGLE_FRAME_KINDS, *TEMPORAL_KINDS, ANOMALY)
BUILT_IN_KINDS = (*DETECTED_KINDS, REGRESSION, MANUAL, CRASH, REPORT)
