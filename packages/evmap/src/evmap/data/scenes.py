"""Random scenes for the shipped model: flocks of any kind, other moving groups, and no group at all."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, signal

import swarmsim
from evmap.data.boids import SHORTEST_PHASE, random_switches, switched_run
from evmap.data.clip import Labels
from evmap.data.flocks import run_to_convergence
from evmap.scale import AGENT_LENGTH

# Filming is the costly part, and most of a long clip repeats itself.
LONGEST_TICKS = 480


@dataclass(frozen=True)
class Scene:
    """A run to film, with its labels at one simulator tick a millisecond."""

    run: swarmsim.Run
    labels: Labels


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a value whose logarithm is uniform."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _seed(rng: np.random.Generator) -> int:
    """Draw a simulation's seed from far above those of the validation and test sets."""
    return int(rng.integers(2**50, 2**62))


def _random_flock(rng: np.random.Generator, standard: bool) -> tuple[swarmsim.Simulation, float]:
    """Return a NetLogo flock of any strength, and its agents' length. Unless `standard`, more varies."""
    strength = (
        rng.uniform(1.3, 5.8) if rng.random() < (0.95 if standard else 0.75) else log_uniform(rng, 0.5, 10)
    )
    agents, world, length = 100, swarmsim.NetLogo.default_world, AGENT_LENGTH
    if not standard and rng.random() < 0.6:
        agents = round(log_uniform(rng, 30, 220))
        world *= math.sqrt(agents / 100 * log_uniform(rng, 0.6, 1.7)) if rng.random() < 0.5 else 1
    if not standard and rng.random() < 0.25:
        length *= log_uniform(rng, 0.75, 2)
    return swarmsim.Simulation(
        swarmsim.NetLogo(max_align_turn=strength), agents, _seed(rng), world=world
    ), length


def _flock_scene(run: swarmsim.Run, length: float, convergence: int | None = None) -> Scene:
    labels = Labels(
        duration_ms=len(run) - 1,
        strength=run.parameter("max_align_turn")[0] * length / AGENT_LENGTH,  # longer agents, longer ticks
        convergence_ms=math.nan if convergence is None else convergence - run.first_tick,
        polarization=swarmsim.polarization(run),
        interacting=1.0,
        familiar=1.0,
    )
    return Scene(replace(run, agent_length=length), labels)


def flock(rng: np.random.Generator, standard: bool) -> Scene:
    """A flock until a little after it has aligned. Unless `standard`, it may be joined late."""
    simulation, length = _random_flock(rng, standard)
    run, found = run_to_convergence(simulation)
    late = not standard and rng.random() < 0.4
    start = int(rng.integers((found or LONGEST_TICKS) + 20)) if late else 0
    stop = min(start + (LONGEST_TICKS if standard else 200), len(run) if found is None else found + 48)
    return _flock_scene(run[start : stop + 1], length, found)


def brief_flock(rng: np.random.Generator, standard: bool, late: bool, ticks: int = 32) -> Scene:
    """A few ticks of a flock. Most of the error in strength falls early, and these cost little."""
    simulation, length = _random_flock(rng, standard)
    simulation.advance(int(rng.integers(350)) * late)
    return _flock_scene(simulation.advance(ticks), length)


def switching_boids(rng: np.random.Generator, standard: bool) -> Scene:
    """Boids whose interaction switches once or twice, at any time in their run."""
    ticks, start = 4 * SHORTEST_PHASE + 40, int(rng.integers(300)) * (rng.random() < 0.5)
    switches = [start + tick for tick in random_switches(rng, ticks, int(rng.integers(1, 3)))]
    agents = 100 if standard else round(log_uniform(rng, 30, 150))
    run, truth = switched_run(rng.random() < 0.5, switches, start + ticks, _seed(rng), agents)
    polarization = swarmsim.polarization(run[start:])
    return Scene(
        run[start:], Labels(ticks, polarization=polarization, interacting=truth[start:], familiar=0.0)
    )


def loners(rng: np.random.Generator) -> Scene:
    """Agents that fly straight on."""
    rule = swarmsim.NetLogo(max_align_turn=0, max_cohere_turn=0, max_separate_turn=0)
    run = swarmsim.simulate(rule, round(log_uniform(rng, 30, 200)), 64, _seed(rng))
    return Scene(run, Labels(64, polarization=swarmsim.polarization(run), interacting=0.0, familiar=0.0))


def other_flock(rng: np.random.Generator) -> Scene:
    """A flock of Vicsek's or Reynolds's rule, in which NetLogo's strength has no meaning."""
    radius = log_uniform(rng, 3, 13)
    rule: swarmsim.Rule = swarmsim.Vicsek(noise=log_uniform(rng, 0.05, 2), radius=radius, speed=1.0)
    if rng.random() < 0.5:
        usual = swarmsim.Reynolds()
        varied = ("alignment", "cohesion", "separation", "radius")
        rule = usual.changed({name: usual.parameters[name] * log_uniform(rng, 0.6, 1.7) for name in varied})
    start, ticks = int(rng.integers(150)) * (rng.random() < 0.3), int(rng.choice([32, 100]))
    agents, world = round(log_uniform(rng, 50, 180)), log_uniform(rng, 55, 85)
    run = swarmsim.simulate(rule, agents, start + ticks, _seed(rng), world=world)[start:]
    labels = Labels(ticks, polarization=swarmsim.polarization(run), interacting=1.0, familiar=0.0)
    return Scene(replace(run, agent_length=AGENT_LENGTH), labels)


def wanderers(rng: np.random.Generator, dawdling: bool = False) -> Scene:
    """Agents that move as animals do, unevenly, and stray by any amount from a common, drifting heading.

    With `dawdling`, some stay slow for long, and the slow ones stray most.
    """
    ticks, agents = 40, round(log_uniform(rng, 6, 150))
    world = math.sqrt(max(agents, 30) * log_uniform(rng, 6, 70))

    def drift(memory_ticks: float, count: int = agents) -> np.ndarray:
        keep = math.exp(-1 / memory_ticks)
        shocks = rng.standard_normal((ticks + 1, count))
        shocks[1:] *= math.sqrt(1 - keep**2)
        return signal.lfilter([1], [1, -keep], shocks, axis=0)

    headings = (
        rng.uniform(0, 2 * np.pi) + drift(100, 1) + rng.uniform(0.2, 2) * drift(log_uniform(rng, 20, 400))
    )
    speeds = np.exp(rng.uniform(0.1, 0.7) * drift(log_uniform(rng, 2, 30))).clip(max=3)
    if dawdling:
        pace = np.exp(rng.uniform(0.3, 0.7) * drift(100))
        speeds, headings = (speeds * pace).clip(max=3), headings + rng.uniform(0, 0.5) * drift(15) / pace
    velocities = speeds[..., None] * np.stack([np.cos(headings), np.sin(headings)], -1)
    positions = (rng.uniform(0, world, (agents, 2)) + velocities.cumsum(0)) % world
    run = swarmsim.Run(positions, velocities, (world, world), True)
    return Scene(run, Labels(ticks, polarization=swarmsim.polarization(run), familiar=0.0))


def clutter(rng: np.random.Generator) -> np.ndarray:
    """Return frames of blobs and edges that slide and turn together, as when a camera or one object moves."""
    side, ticks = 96, 32
    field = ndimage.gaussian_filter(rng.standard_normal((side, side)), log_uniform(rng, 0.8, 6), mode="wrap")
    texture = 40 + 170 / (1 + np.exp(log_uniform(rng, 1, 10) * (rng.uniform(0, 2) - field / field.std())))
    velocity, spin = rng.normal(0, 1.2, 2), rng.normal(0, 0.04) * (rng.random() < 0.5)
    frames = []
    for tick in range(ticks + 1):
        cos, sin = math.cos(spin * tick), math.sin(spin * tick)
        turn = np.array([[cos, -sin], [sin, cos]])
        offset = side / 2 - turn.sum(1) * side / 2 + velocity * tick
        frames.append(ndimage.affine_transform(texture, turn, offset, order=1, mode="grid-wrap"))
    return np.array(frames, np.uint8)
