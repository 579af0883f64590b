"""Smooth MPRT: Hedström et al., "Sanity Checks Revisited", 2023."""

from pydantic import Field

from gxbench.randomisation.cascade import Order
from gxbench.randomisation.explaining import Smoothing
from gxbench.randomisation.mprt import MPRT
from gxbench.randomisation.noise import Noise


class SmoothMPRT(MPRT):
    """MPRT on the mean of `samples` explanations under Gaussian noise.

    On the inputs, σ = `noise_level` x (max x - min x). Weights are multiplied by N(1, `noise_level`²).
    With integer features, the noise is always on the weights.
    """

    name = "smprt"

    order: Order = "bottom-up"
    samples: int = Field(default=50, ge=1, le=100_000)
    noise: Noise = "inputs"
    noise_level: float = Field(default=0.1, ge=0)

    @property
    def smoothing(self) -> Smoothing:
        return Smoothing(self.noise, self.noise_level, range(self.samples))
