"""Look ranked items up in the judgements, for lists and long form alike."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from evalkit.predictions import Array, Output


class Judgements:
    """The relevant items of each query. Queries and items are numbers below the two counts."""

    def __init__(self, queries: int, items: int, query: Array, item: Array, gain: Array) -> None:
        self.queries, self.items = queries, max(items, 1)
        relevant = gain > 0
        self.pairs, first = np.unique((query * self.items + item)[relevant], return_index=True)
        self.gains = gain[relevant][first]

    def ideal(self) -> Any:
        """Each query's relevances, from the highest down."""
        query = self.pairs // self.items
        order = np.lexsort((-self.gains, query))
        return self._by_rank(query, self.gains[order])

    def output(self, query: Array, item: Array, score: Array | None = None) -> Output:
        """The relevance at each rank of a run that is ordered by query, then by rank."""
        pairs, first = np.unique(query * self.items + item, return_index=True)
        _, ranked, judged = np.intersect1d(pairs, self.pairs, True, return_indices=True)
        # A repeated item takes its slot and earns nothing.
        gains = np.zeros(len(query))
        gains[first[ranked]] = self.gains[judged]
        unordered = None
        if score is not None:
            within = query[1:] == query[:-1]
            tied = within & (score[1:] == score[:-1])
            if (tied & (gains[1:] != gains[:-1])).any():
                unordered = self.tied_output(query, score, gains)
                if np.array_equal(tied, within):
                    # No score sets two items apart, so the order would be that of the names alone.
                    return unordered
        return Output(self._by_rank(query, gains), unordered=unordered)

    def tied_output(self, query: Array, score: Array, gain: Array) -> Output:
        """The rankings of rows that carry their own relevance, and whose ties have no order."""
        order = np.lexsort((-gain, -score, query))
        query, score, gain = query[order], score[order], gain[order]
        starts = np.flatnonzero(np.r_[True, (query[1:] != query[:-1]) | (score[1:] != score[:-1])])
        sizes = np.zeros(len(query), np.int64)
        sizes[starts] = np.diff(starts, append=len(query)) * (gain[starts] > 0)
        return Output(self._by_rank(query, gain), ties=self._by_rank(query, sizes))

    def _by_rank(self, query: Array, gains: Array) -> Any:
        rank = np.arange(len(query)) - np.searchsorted(query, query)
        hit = gains > 0
        shape = (self.queries, int(rank.max(initial=0)) + 1)
        return csr_array((gains[hit], (query[hit], rank[hit])), shape=shape)
