"""One-to-one matchings on sparse graphs: as many pairs as possible, then the least cost."""

from __future__ import annotations

import heapq
import math

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.errors import Unmeasurable

_MOST_STEPS = 8_000_000


def _shortest_paths(
    rows: IntArray, columns: IntArray, costs: FloatArray, way_out: float
) -> list[int]:
    """Return the chosen edges, adding one row at a time along its cheapest augmenting path.

    Each row has a private column that costs `way_out` and stands for staying unmatched.
    """
    edges: dict[int, list[tuple[int, float, int]]] = {}
    for edge, (row, column, cost) in enumerate(
        zip(rows.tolist(), columns.tolist(), costs.tolist(), strict=True)
    ):
        edges.setdefault(row, [(-1 - row, way_out, -1)]).append((column, cost, edge))
    price: dict[int, float] = {}
    owner: dict[int, tuple[int, float, int]] = {}  # column → (row, cost, edge)
    steps = 0
    for start in edges:
        reached: dict[int, float] = {}
        came_by: dict[int, tuple[int | None, tuple[int, float, int]]] = {}
        settled: dict[int, float] = {}
        queue: list[tuple[float, bool, int]] = []
        row, via, base = start, None, 0.0
        while True:
            steps += len(edges[row])
            for column, cost, edge in edges[row]:
                distance = base + cost - price.get(column, 0.0)
                if column not in settled and distance < reached.get(column, math.inf):
                    reached[column], came_by[column] = distance, (via, (row, cost, edge))
                    heapq.heappush(queue, (distance, column in owner, column))
            distance, taken, via = heapq.heappop(queue)
            while via in settled:
                distance, taken, via = heapq.heappop(queue)
            settled[via] = distance
            if not taken:
                break
            row, cost, _ = owner[via]
            base = distance - cost + price.get(via, 0.0)
        for column, length in settled.items():
            price[column] = price.get(column, 0.0) + length - distance
        while via is not None:
            previous, owner[via] = came_by[via]
            via = previous
        if steps > _MOST_STEPS:
            raise Unmeasurable("too many near-identical items to match; remove the duplicates")
    return [edge for _, _, edge in owner.values() if edge >= 0]


def least_cost_matching(
    rows: IntArray, columns: IntArray, costs: FloatArray, unmatched_cost: float | None = None
) -> IntArray:
    """Return the positions of the edges in a maximum matching with the least total cost.

    With `unmatched_cost`, which must exceed every edge's, a row may pay that to stay out.
    """
    alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    contested = np.flatnonzero(~alone)
    way_out = unmatched_cost or 1.0 + float(costs[contested].sum())
    chosen = _shortest_paths(rows[contested], columns[contested], costs[contested], way_out)
    alone[contested[chosen]] = True
    return np.flatnonzero(alone)


def range_matching_size(starts: IntArray, stops: IntArray) -> int:
    """Return the size of a maximum matching in which item i may take any slot in its range."""
    next_free: dict[int, int] = {}
    order = np.argsort(stops, kind="stable")
    for start, stop in zip(starts[order].tolist(), stops[order].tolist(), strict=True):
        slot = start
        while slot in next_free:
            slot = next_free[slot]
        while start != slot:  # shorten the path for the next search
            next_free[start], start = slot, next_free[start]
        if slot < stop:
            next_free[slot] = slot + 1
    return len(next_free)


def spread_ranges(starts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """Return (item, slot) for every slot in each item's [start, stop)."""
    sizes = stops - starts
    items = np.repeat(np.arange(len(starts)), sizes)
    return items, np.arange(len(items)) + (stops - np.cumsum(sizes))[items]
