"""The front end `residual-2`: pixel-level evidence, pooled to small fixed grids.

Shrinking a frame erases dots, thin lines and seams, and a network cannot afford to look at every
pixel. So cheap uint8 filters do, and the network sees their mean or maximum in each cell.
"""

from glitchwatch.detectors.still.residual2.pooling import model_inputs

__all__ = ["model_inputs"]
