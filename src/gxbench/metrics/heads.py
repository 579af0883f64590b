"""The heads of many rankings of each scope's edges at once."""

import numpy as np

from gxbench.support.jit import kernel
from gxbench.support.simd import filled, load, packed, store, total, where_greater

HEAD = 64  # places from here on are not told apart


def head_ranks(ptr: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The place, at most `HEAD`, of each finite score in its column, among the rows `ptr[i]:ptr[i + 1]`."""
    scores = np.ascontiguousarray(scores, np.float32)
    ranks, (best, rows) = (
        np.full(scores.shape, HEAD, np.uint8),
        np.empty((2, HEAD + 1, scores.shape[1]), np.float32),
    )
    _sort_heads(ptr, packed(scores), packed(best), packed(rows), rows, ranks)
    return ranks


@kernel
def _sort_heads(
    ptr: np.ndarray, scores: np.ndarray, best: np.ndarray, rows: np.ndarray, row_numbers: np.ndarray,
    ranks: np.ndarray,
) -> None:  # fmt: skip
    """An insertion sort without branches, so that the columns run in SIMD lanes."""
    for scope in range(len(ptr) - 1):
        first, count = ptr[scope], ptr[scope + 1] - ptr[scope]
        for edge in range(count):
            score, row = load(scores, first + edge), filled(rows, edge)
            if edge > 8 * HEAD and not total(
                where_greater(score, load(best, HEAD - 1), row, filled(rows, 0))
            ):
                continue  # it enters no head
            for place in range(min(edge, HEAD)):
                held, held_row = load(best, place), load(rows, place)
                store(best, place, where_greater(score, held, score, held))
                store(rows, place, where_greater(score, held, row, held_row))
                score, row = (
                    where_greater(score, held, held, score),
                    where_greater(score, held, held_row, row),
                )
            store(best, min(edge, HEAD), score)
            store(rows, min(edge, HEAD), row)
        for place in range(min(count, HEAD)):
            for column in range(ranks.shape[1]):
                ranks[first + int(row_numbers[place, column]), column] = place
