"""Scores of forecasts. Every state is a sum, so memory does not grow with the data.

Shapes: N agents, S sampled futures, T steps, C action classes.
"""

from elma.metrics.collisions import CollisionRate
from elma.metrics.confidence import InceptionScores
from elma.metrics.displacement import JointDisplacement, MinDisplacement, SelfDistance, TopDisplacement
from elma.metrics.likelihood import KernelNll
from elma.metrics.precision import MeanAveragePrecision
from elma.metrics.scorecard import Scorecard

__all__ = [
    "CollisionRate",
    "InceptionScores",
    "JointDisplacement",
    "KernelNll",
    "MeanAveragePrecision",
    "MinDisplacement",
    "Scorecard",
    "SelfDistance",
    "TopDisplacement",
]
