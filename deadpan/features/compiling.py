"""Inner loops as machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Loop = TypeVar("_Loop", bound=Callable[..., Any])


def compiled(loop: _Loop) -> _Loop:
    """Compiled on first use and kept on disk. Other threads run while it does."""
    return cast(_Loop, numba.njit(loop, cache=True, fastmath=True, nogil=True))
