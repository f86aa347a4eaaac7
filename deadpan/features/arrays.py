"""The arrays that pass between modules."""

from collections.abc import Sequence, Sized
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]


def edges_of(runs: Sequence[Sized]) -> Integers:
    """Where each run starts when they lie end to end, and where the last one ends."""
    return np.cumsum([0, *map(len, runs)])


def split_at(values: Integers, edges: Integers) -> list[Integers]:
    return [values[start:end] for start, end in pairwise(edges.tolist())]
