"""Changes of a rule's parameters at given ticks."""

from collections.abc import Mapping

from swarmsim.limits import check_type, whole
from swarmsim.rule import Rule

Schedule = Mapping[int, Rule | Mapping[str, float]]
"""From each tick on: a whole new rule of the same kind, or some parameters to change."""


def resolve(rule: Rule, schedule: Schedule) -> tuple[tuple[int, Rule], ...]:
    """Return the rule in force from tick 0 and from each later change, in order."""
    if not isinstance(rule, Rule):
        raise TypeError(f"rule must be a rule with its parameters, such as swarmsim.NetLogo(), not {rule!r}")
    check_type("schedule", schedule, Mapping, "a dictionary such as {150: {'speed': 0.5}}")
    rules = {0: rule}
    for tick in sorted(whole("a tick in the schedule", tick) for tick in schedule):
        change = schedule[tick]
        if not isinstance(change, Mapping | type(rule)):
            kind = type(rule).__name__
            raise ValueError(f"tick {tick} of the schedule must hold parameters or a {kind}, not {change!r}")
        rule = rules[tick] = change if isinstance(change, Rule) else rule.changed(change)
    return tuple(rules.items())
