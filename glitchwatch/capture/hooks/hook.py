"""The hooks that need no change to the game."""

from enum import StrEnum


class Hook(StrEnum):
    OPENGL = "opengl"
    VULKAN = "vulkan"

    @property
    def label(self) -> str:
        return "OpenGL" if self is Hook.OPENGL else "Vulkan"

    @property
    def library_name(self) -> str:
        return f"libglitchwatch-{self}.so"
