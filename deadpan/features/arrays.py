"""The arrays that pass between modules, and compiled loops over them."""

from collections.abc import Callable, Sequence, Sized
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
_Loop = TypeVar("_Loop", bound=Callable[..., Any])


def edges_of(runs: Sequence[Sized]) -> Integers:
    """Where each run starts when they lie end to end, and where the last one ends."""
    return np.cumsum([0, *map(len, runs)])


def split_at(values: Integers, edges: Integers) -> list[Integers]:
    return [values[start:end] for start, end in pairwise(edges.tolist())]


def compiled(loop: _Loop) -> _Loop:
    """Compiled on first use and kept on disk. Other threads run while it does."""
    import numba  # Here, so that code that only names these arrays starts quickly.

    return cast(_Loop, numba.njit(loop, cache=True, fastmath=True, nogil=True))


def sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
