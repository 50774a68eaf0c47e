"""The built-in crowd: people who cross a square, avoid each other and change their minds.

Everyone follows a secret plan of legs that last a few seconds. After walking, a person turns left, turns
right, stops or runs, so that one past has several futures. Avoidance is a social force (Helbing and Molnár,
1995) that also acts on where two people would be a moment later.
"""

import numpy as np

STEP_S = 0.4
STEPS = 30
ACTIONS = ("stand", "walk", "run")
STAND, WALK, RUN = range(3)

_SPEEDS_M_S = np.array([0.0, 1.1, 2.3])
_AGENTS = (4, 8)
_LEG_STEPS = {STAND: (4, 7), WALK: (9, 14), RUN: (4, 7)}
_AFTER_WALKING = ((WALK, np.pi / 3), (WALK, -np.pi / 3), (STAND, 0.0), (RUN, 0.0))
_SUBSTEPS = 4
_RELAXATION_S = 0.4
_LOOK_AHEAD_S = (0.0, 0.4, 0.8)
_PUSH_M_S2 = 12.0
_REACH_M = 0.35


def simulate(seeds: range) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each seed's (steps, agents, 2) positions in metres and (steps, agents) actions."""
    counts, position, wish, actions = map(np.stack, zip(*map(_plan, seeds), strict=True))
    pushes = (np.arange(_AGENTS[1]) < counts[:, None])[:, None, :]
    velocity, seconds = wish[:, 0].copy(), STEP_S / _SUBSTEPS
    track = np.empty_like(wish)
    # Points are complex numbers, and all scenes advance together.
    for step in range(STEPS):
        for _ in range(_SUBSTEPS):
            force = (wish[:, step] - velocity) / _RELAXATION_S
            for ahead_s in _LOOK_AHEAD_S:
                soon = position + ahead_s * velocity
                away = soon[:, :, None] - soon[:, None, :]
                distance = np.abs(away)
                strength = pushes * _PUSH_M_S2 * np.exp(-distance / _REACH_M)
                force += (strength / np.maximum(distance, 1e-6) * away).sum(2)
            velocity += seconds * force
            position += seconds * velocity
        track[:, step] = position
    points = np.stack([track.real, track.imag], axis=-1).astype(np.float32)
    return [(points[scene, :, :count], actions[scene, :, :count]) for scene, count in enumerate(counts)]


def _plan(seed: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Draw how many agents there are, their starts, and their wished velocity and action at each step."""
    rng, most = np.random.default_rng(seed), _AGENTS[1]
    bearings = 2 * np.pi * (rng.permutation(most) + rng.uniform(0, 0.5, most)) / most
    wish, actions = np.empty((STEPS, most), complex), np.empty((STEPS, most), int)
    for agent, bearing in enumerate(bearings):
        heading, pace = bearing + np.pi + rng.normal(0, 0.15), rng.uniform(0.8, 1.2)
        action, start, end = WALK, 0, int(rng.integers(1, _LEG_STEPS[WALK][1]))
        while start < STEPS:
            wish[start:end, agent] = pace * _SPEEDS_M_S[action] * np.exp(1j * heading)
            actions[start:end, agent] = action
            action, turn = _AFTER_WALKING[rng.integers(len(_AFTER_WALKING))] if action == WALK else (WALK, 0)
            heading += turn
            start, end = end, end + int(rng.integers(*_LEG_STEPS[action]))
    starts = rng.uniform(4, 6, most) * np.exp(1j * bearings)
    return int(rng.integers(_AGENTS[0], most + 1)), starts, wish, actions
