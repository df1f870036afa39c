"""The sum of all members but one.

Nothing is subtracted from a total: the rounding would break ties between rows, and one vast member
would wipe out the digits of the others.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

import numpy as np

from evalkit.predictions import Array

_NOTHING = np.zeros(())


def sums_without_one(scores: Mapping[str, Array], names: Sequence[str]) -> Callable[[str], Array]:
    """Running sums from both ends, for when every member is to be left out in turn."""
    arrays = [scores[name] for name in names]
    before = dict(zip(names, accumulate(arrays[:-1], initial=_NOTHING), strict=True))
    after = dict(zip(names[::-1], accumulate(arrays[:0:-1], initial=_NOTHING), strict=True))
    return lambda name: before[name] + after[name]


class SumTree:
    """Sums of pairs, of pairs of those and so on, for when only a few members are left out.

    Node 1 is the total, node n is the sum of nodes 2n and 2n + 1, and the members come last.
    """

    def __init__(self, scores: Mapping[str, Array]) -> None:
        self._leaves = {name: node for node, name in enumerate(scores, len(scores))}
        self._nodes = [_NOTHING] * len(scores) + list(scores.values())
        for node in range(len(scores) - 1, 0, -1):
            self._add_up(node)

    @property
    def total(self) -> Array:
        return self._nodes[1]

    def without(self, name: str) -> Array:
        node, others = self._leaves[name], np.zeros_like(self.total)
        while node > 1:
            if (sibling := self._nodes[node ^ 1]) is not _NOTHING:
                others += sibling
            node //= 2
        return others

    def remove(self, name: str) -> None:
        node = self._leaves.pop(name)
        self._nodes[node] = _NOTHING
        while node := node // 2:
            self._add_up(node)

    def _add_up(self, node: int) -> None:
        left, right = self._nodes[2 * node : 2 * node + 2]
        self._nodes[node] = (
            right if left is _NOTHING else left if right is _NOTHING else left + right
        )
