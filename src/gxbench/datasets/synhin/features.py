"""Node features: unit Gaussians around one centre for each cluster."""

import numpy as np


def draw_centres(classes: int, dimensions: int, distance: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian centres, scaled so that the root mean square distance between two of them is `distance`."""
    centres = rng.standard_normal((classes, dimensions))
    centres -= centres.mean(axis=0)
    mean_square_distance = 2 * np.square(centres).sum() / (classes - 1)
    return (centres * distance / np.sqrt(mean_square_distance)).astype(np.float32)


def draw_features(cluster: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    x = rng.standard_normal((len(cluster), centres.shape[1]), dtype=np.float32)
    # In blocks, since all at once would double the memory.
    for start in range(0, len(x), 2**16):
        x[start : start + 2**16] += centres[cluster[start : start + 2**16]]
    return x
