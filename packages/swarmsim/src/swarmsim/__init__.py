"""Fast flocking simulation, order measures and rendering."""

from swarmsim.ensemble import simulate_many
from swarmsim.files import load, save
from swarmsim.measures import (
    convergence_time,
    heading_spread,
    mean_heading,
    measure,
    nearest_neighbour_distance,
    polarization,
    rotation,
)
from swarmsim.rendering import render
from swarmsim.rule import RULES, Rule
from swarmsim.rules.boids import Boids
from swarmsim.rules.netlogo import NetLogo
from swarmsim.rules.reynolds import Reynolds
from swarmsim.rules.vicsek import Vicsek
from swarmsim.run import Run, concatenate
from swarmsim.simulation import Simulation, simulate, stream
from swarmsim.tracks import from_tracks

__all__ = [
    "RULES",
    "Boids",
    "NetLogo",
    "Reynolds",
    "Rule",
    "Run",
    "Simulation",
    "Vicsek",
    "concatenate",
    "convergence_time",
    "from_tracks",
    "heading_spread",
    "load",
    "mean_heading",
    "measure",
    "nearest_neighbour_distance",
    "polarization",
    "render",
    "rotation",
    "save",
    "simulate",
    "simulate_many",
    "stream",
]
