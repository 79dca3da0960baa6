"""One painter for each preset and kind."""

from collections.abc import Callable, Mapping

from glitchwatch.glitchify.canvas import Canvas
from glitchwatch.glitchify.painters import (
    colour,
    displacement,
    geometry,
    lines,
    memory,
    mesh,
    polygons,
    textures,
)
from glitchwatch.glitchify.randomness import RandomSource

Painter = Callable[[Canvas, RandomSource], None]

# The paper has none of these, so both presets paint them alike.
_RENDERER: Mapping[str, Painter] = {
    "missing_texture": textures.missing_texture,
    "texture_garbage": textures.texture_garbage,
    "black_region": textures.black_region,
    "broken_geometry": geometry.broken_geometry,
}

PAINTERS: Mapping[str, Mapping[str, Painter]] = {
    "wide": {
        "shader": polygons.wide_shader,
        "shapes": polygons.wide_shapes,
        "discoloration": colour.wide_discoloration,
        "morse_code": memory.wide_morse_code,
        "dotted_lines": lines.wide_dotted_lines,
        "parallel_lines": lines.wide_parallel_lines,
        "triangulation": mesh.wide_triangulation,
        "line_pixelation": memory.wide_line_pixelation,
        "stuttering": displacement.wide_stuttering,
        "tearing": displacement.wide_tearing,
        **_RENDERER,
    },
    "paper": {
        "shader": polygons.paper_shader,
        "shapes": polygons.paper_shapes,
        "discoloration": colour.paper_discoloration,
        "morse_code": memory.paper_morse_code,
        "dotted_lines": lines.paper_dotted_lines,
        "parallel_lines": lines.paper_parallel_lines,
        "triangulation": mesh.paper_triangulation,
        "line_pixelation": memory.paper_line_pixelation,
        "stuttering": displacement.paper_stuttering,
        "tearing": displacement.paper_tearing,
        **_RENDERER,
    },
}
