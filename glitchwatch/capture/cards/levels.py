"""The choices of --card-range. Light to import."""

from enum import StrEnum


class Levels(StrEnum):
    AUTO = "auto"  # as the source states
    LIMITED = "limited"  # black is 16 and white 235
    FULL = "full"
