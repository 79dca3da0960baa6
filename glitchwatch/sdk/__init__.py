"""The wire protocol and the Python sender."""

from glitchwatch.sdk.client import Client
from glitchwatch.sdk.protocol import PixelFormat, SourceStatus

__all__ = ["Client", "PixelFormat", "SourceStatus"]
