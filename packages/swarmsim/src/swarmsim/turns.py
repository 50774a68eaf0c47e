"""The order of turns, for rules in which an agent sees the changes of those before it."""

import numpy as np

from swarmsim.jit import inline, kernel
from swarmsim.neighbours import Grid, find_spans, slots

_DONE = 2**63 - 1


@inline
def queue_in_agent_order(grid: Grid) -> None:
    """Set `grid.turns` to an order that acts like agent 0, 1, 2 and so on."""
    for agent in range(len(grid.turns)):
        grid.turns[agent] = grid.slot[agent]
    if grid.crowded:
        _localise(grid)


@inline
def queue_at_random(grid: Grid, uniforms: np.ndarray) -> None:
    """Set `grid.turns` to an order that acts like a shuffle of the agents, given one draw in [0, 1) each."""
    for agent in range(len(grid.turns)):  # Fisher and Yates's shuffle, inside out
        place = int(uniforms[agent] * (agent + 1))
        grid.turns[agent] = grid.turns[place]
        grid.turns[place] = grid.slot[agent]
    if grid.crowded:
        _localise(grid)


@kernel
def _localise(grid: Grid) -> None:
    """Reorder the turns to sweep through the grid, yet keep every two neighbours in their order.

    Only neighbours see each other, so the result of the tick is the same, but memory is read in
    sequence instead of at random. An agent goes as soon as nobody near it has an earlier turn left.
    """
    agents = len(grid.turns)
    keys, waiting = grid.scratch[0], grid.scratch[1]
    keys[agents:] = _DONE
    for turn in range(agents):  # the least key names the earliest turn and its slot
        keys[grid.turns[turn]] = (turn << 32) + int(grid.turns[turn])
    done = 0
    for first in range(agents):
        waiting[0] = first
        depth = int(keys[first] != _DONE)
        while depth:
            i = waiting[depth - 1]
            least = keys[i]
            for span in range(find_spans(grid, i, grid.reach)):
                for j in slots(grid, span):
                    least = min(least, keys[j])
            if least == keys[i]:
                keys[i], grid.turns[done] = _DONE, i
                done += 1
                depth -= 1
            else:
                waiting[depth] = least & 0xFFFFFFFF
                depth += 1
