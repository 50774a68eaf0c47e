"""Many runs at once."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Unpack

import numba.core.config

from swarmsim.limits import check_type, require_memory, whole
from swarmsim.rule import Rule
from swarmsim.run import Run
from swarmsim.simulation import DEFAULT_STEPS, Setting, Simulation, simulate


def simulate_many(
    rule: Rule | Sequence[Rule],
    seeds: Iterable[int],
    agents: int | None = None,
    steps: int = DEFAULT_STEPS,
    *,
    keep: Callable[[Run], Any] | None = None,
    threads: int | None = None,
    **setting: Unpack[Setting],
) -> list[Any]:
    """Return, in order, exactly what `simulate` gives for each seed, computed on all cores.

    Args:
        rule: One rule for all runs, or one for each seed.
        seeds: One for each run.
        agents: As for `simulate`.
        steps: As for `simulate`.
        keep: Applied to each run in its thread. Only the result is kept, so the runs need not fit in memory.
        threads: By default one per core, or `NUMBA_NUM_THREADS` if that is set.
        **setting: As for `simulate`.
    """
    check_type("seeds", seeds, Iterable, "one seed for each run, such as range(100)")
    check_type("keep", keep, Callable | None, "a function of a run")
    seeds = list(seeds)
    rules = list(rule) if isinstance(rule, Sequence) else [rule] * len(seeds)
    if len(rules) != len(seeds):
        raise ValueError(
            f"there are {len(rules)} rules for {len(seeds)} seeds; give one rule, or one per seed"
        )
    if not seeds:
        return []
    cores = numba.core.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    threads = whole("threads", cores if threads is None else threads, 1)
    held = min(threads, len(seeds)) if keep else len(seeds)
    size = held * Simulation(rules[0], agents, **setting).bytes_needed(whole("steps", steps))
    require_memory(size, f"{held:,} runs", "use fewer, or pass keep= to reduce each run as it ends")

    def work(rule: Rule, seed: int) -> Any:
        run = simulate(rule, agents, steps, seed, **setting)
        return keep(run) if keep else run

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, rules, seeds))
