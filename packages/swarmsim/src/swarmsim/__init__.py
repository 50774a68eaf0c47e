"""Fast flocking simulation, order measures and rendering."""

from swarmsim.measures import convergence_time, heading_spread, polarization
from swarmsim.rendering import render
from swarmsim.rules.netlogo import NetLogo
from swarmsim.run import Run
from swarmsim.simulation import simulate

__all__ = ["NetLogo", "Run", "convergence_time", "heading_spread", "polarization", "render", "simulate"]
