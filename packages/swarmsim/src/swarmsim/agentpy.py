"""Every rule as an AgentPy model. Needs the `agentpy` extra."""

import math
from typing import Any, ClassVar

import agentpy as ap

from swarmsim.measures import convergence_time, measure, polarization
from swarmsim.rules import rule_named
from swarmsim.run import Run, concatenate
from swarmsim.simulation import DEFAULT_STEPS, Simulation

_SETTING = ("agents", "world", "wrap", "schedule")
_OWN_PARAMETERS = ("rule", "steps", "seed", "report_seed", *_SETTING)


class FlockModel(ap.Model):
    """A flock that AgentPy can step, record and sweep, moved by the compiled kernels.

    Its parameters are `rule` (a name, "netlogo" by default), that rule's own parameters, and `agents`,
    `steps`, `seed`, `world`, `wrap` and `schedule` as in `swarmsim.simulate`, whose run it reproduces.
    It records `polarization` at each step, and reports `convergence_time` (NaN if there is none) and
    the last value of each measure. Changing a rule's parameter in `self.p` takes effect at the next step.

    Attributes:
        extra_parameters: Names that a subclass reads from `self.p`. Any other name is refused as a typo.
        state: The present tick, as a run of length 1.
    """

    extra_parameters: ClassVar[tuple[str, ...]] = ()

    def __init__(self, parameters: dict[str, Any] | None = None, **kwargs: Any) -> None:
        # AgentPy would otherwise run forever.
        super().__init__({"steps": DEFAULT_STEPS, **(parameters or {})}, **kwargs)

    @property
    def trajectory(self) -> Run:
        """Every tick so far."""
        return concatenate(self._states)

    def _rule_parameters(self) -> dict[str, float]:
        others = _OWN_PARAMETERS + self.extra_parameters
        return {name: value for name, value in self.p.items() if name not in others}

    def setup(self) -> None:
        if self.t:  # AgentPy calls this again when a run is continued
            return
        self._applied = self._rule_parameters()
        rule = rule_named(self.p.get("rule", "netlogo"), self._applied)
        seed = self.reporters.get("seed", self.p.get("seed", self.random.getrandbits(128)))
        setting = {name: self.p[name] for name in _SETTING if name in self.p}
        self._simulation = Simulation(rule, seed=seed, **setting)
        self._states = [self._simulation.advance(0)]

    @property
    def state(self) -> Run:
        return self._states[-1]

    def step(self) -> None:
        wanted = self._rule_parameters()
        if changes := dict(wanted.items() - self._applied.items()):
            self._simulation.rule = self._simulation.rule.changed(changes)
            self._states[-1], self._applied = self._simulation.advance(0), wanted
        self._states.append(self._simulation.advance(1)[1:])

    def update(self) -> None:
        self.record("polarization", float(polarization(self.state)[0]))

    def end(self) -> None:
        converged = convergence_time(self.trajectory)
        self.report("convergence_time", math.nan if converged is None else converged)
        for name, values in measure(self.state).items():
            if name != "tick":
                self.report(name, float(values[0]))
