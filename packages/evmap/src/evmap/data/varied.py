"""Endless fresh simulations under random cameras, which the shipped model learns from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

import eventsynth
import swarmsim
from evmap.data import scenes
from evmap.data.boids import boids
from evmap.data.clip import Clip, Labels
from evmap.data.filming import benchmark_scale, film, with_noise
from evmap.data.flocks import flocks
from evmap.data.module import SwarmData
from evmap.data.scenes import Scene, log_uniform
from evmap.data.simulated import SimulatedData, seed_of
from evmap.data.stream import Stream
from evmap.opening import WINDOW_TICKS
from evmap.scale import AGENT_LENGTH, Scale
from trainkit.data import Split
from trainkit.errors import UserError

# The share of clips of each kind. "Standard" ones are filmed as the benchmark is.
SHARES = {
    "standard flock": 0.18,
    "flock": 0.1,
    "standard brief": 0.22,
    "brief": 0.13,
    "standard boids": 0.06,
    "boids": 0.02,
    "loners": 0.02,
    "wanderers": 0.08,
    "clutter": 0.02,
    "opening": 0.17,
}

# How far off the first guess at the agents' length may be, as a factor.
GUESS_ERROR = 2


def film_anyhow(rng: np.random.Generator, scene: Scene, finest_unit_px: float = 3.6) -> Clip:
    """Film a scene at a random resolution, contrast, frame rate and noise. Its ticks stay 1 ms long."""
    run = scene.run
    unit = run.agent_length / AGENT_LENGTH
    size = round(run.world[0] / unit * log_uniform(rng, 1.5, finest_unit_px))
    background = int(rng.choice([0, int(rng.integers(10, 140)), int(rng.integers(110, 250))]))
    if background < 110 or (background < 140 and rng.random() < 0.5):
        brightness = int(rng.integers(max(100, int(1.8 * background)), 256))
    else:
        brightness = int(rng.integers(int(background / 1.8)))
    per_tick = int(rng.choice([1, 1, 1, 2, 3] if len(run) > 50 else [1, 1, 1, 2, 3, 5]))
    shape = str(rng.choice(["arrow"] * 7 + ["triangle", "ellipse"]))
    frames = swarmsim.render(
        run, size, shape=shape, brightness=brightness, background=background, frames_per_tick=per_tick
    )
    scale = Scale(run.agent_length * size / run.world[0], unit, brightness > background)
    return Clip(_sensed(rng, frames, per_tick), scale, scene.labels)


def _sensed(rng: np.random.Generator, frames: np.ndarray, per_tick: int) -> Stream:
    """Pass frames through a random sensor at a random pace, and restore one tick a millisecond."""
    ticks_per_s = float(rng.choice([1000, 30, log_uniform(rng, 30, 2000)]))
    threshold = float(rng.choice([0.2, rng.uniform(0.15, 0.4)]))
    sensor = eventsynth.Sensor(
        pos_thres=threshold, neg_thres=threshold, timing="v2e" if rng.random() < 0.4 else "crossing"
    )
    seed = int(rng.integers(2**31))
    events = eventsynth.convert(frames, fps=ticks_per_s * per_tick, sensor=sensor, seed=seed, threads=1)
    # At a slow pace an agent fires ten times the events, but a sensor does not gain noise to match.
    share = rng.uniform(0, 0.25) * min(1, ticks_per_s / 500) if rng.random() < 0.3 else 0
    stream = Stream.of(with_noise(events, share, seed))
    early_us = rng.uniform(0, 1000) * (rng.random() < 0.3)  # ticks need not begin where frames do
    return replace(stream, times_us=np.rint(stream.times_us * ticks_per_s / 1000 + early_us).astype(np.int64))


def _misjudged(clip: Clip, length: float, speed: float = 1.0) -> Clip:
    """Return the clip with its agents' length and speed taken to be these multiples of the truth."""
    scale = replace(
        clip.scale, agent_px=clip.scale.agent_px * length, tick_ms=clip.scale.tick_ms * length / speed
    )
    return replace(clip, scale=scale)


def varied_clip(rng: np.random.Generator, lookalikes: float = 0) -> Clip:
    """Draw one training clip, which is a look-alike with that probability."""
    if lookalikes and rng.random() < lookalikes:
        scene = scenes.other_flock(rng) if rng.random() < 0.6 else scenes.wanderers(rng, dawdling=True)
        return _misjudged(film_anyhow(rng, scene), rng.lognormal(0, 0.1))
    kind = rng.choice(list(SHARES), p=list(SHARES.values()))
    if kind == "clutter":
        frames = scenes.clutter(rng)
        scale = Scale(log_uniform(rng, 2, 8), log_uniform(rng, 0.7, 2), rng.random() < 0.5)
        return Clip(_sensed(rng, frames, 1), scale, Labels(len(frames) - 1, familiar=0.0))
    if kind == "opening":
        return _opening(rng)
    standard = kind.startswith("standard")
    if kind.endswith("flock"):
        scene = scenes.flock(rng, standard)
    elif kind.endswith("brief"):
        scene = scenes.brief_flock(rng, standard, late=not standard and rng.random() < 0.4)
    elif kind.endswith("boids"):
        scene = scenes.switching_boids(rng, standard)
    else:
        scene = scenes.loners(rng) if kind == "loners" else scenes.wanderers(rng)
    if standard:
        return _film_standard(rng, scene)
    error = 0.15 if kind == "wanderers" else 0.05 * (rng.random() < 0.7)
    return _misjudged(film_anyhow(rng, scene), rng.lognormal(0, error), rng.lognormal(0, error / 3))


def _film_standard(rng: np.random.Generator, scene: Scene) -> Clip:
    seed, share = int(rng.integers(2**31)), rng.uniform(0, 0.25) * (rng.random() < 0.25)
    return Clip(
        Stream.of(with_noise(film(scene.run, seed), share, seed)),
        benchmark_scale(scene.run.world[0]),
        scene.labels,
    )


def _opening(rng: np.random.Generator) -> Clip:
    """Draw a short clip at a wrong scale, labelled only with the correction that its agents' length needs."""
    choice = rng.random()
    if choice < 0.75:
        scene = scenes.brief_flock(rng, standard=choice < 0.35, late=rng.random() < 0.55, ticks=64)
    else:
        scene = scenes.switching_boids(rng, False) if choice < 0.85 else scenes.wanderers(rng)
    error = float(np.clip(rng.lognormal(0.04, 0.28), 1 / GUESS_ERROR, GUESS_ERROR))
    ticks = math.ceil((WINDOW_TICKS + 1) * error * scene.run.agent_length / AGENT_LENGTH)
    scene = replace(scene, run=scene.run[: ticks + 1])
    clip = _film_standard(rng, scene) if choice < 0.15 else film_anyhow(rng, scene, 8)
    clip = _misjudged(clip, error, rng.lognormal(0, 0.02))
    return replace(clip, labels=Labels((WINDOW_TICKS + 1) * clip.scale.tick_ms, length=1 / error))


class varied(SwarmData):
    """Fresh simulations of every kind for training; the benchmark's flocks and Boids for validation and test.

    Nothing is stored for training. Each epoch drops its oldest `fresh` clips and draws as many new ones.

    Args:
        pool: Clips in an epoch.
        fresh: How many of those are new.
        lookalikes: The share of clips that are hard to tell from a flock: other rules, and dawdlers.
        seed: Chooses another stream of clips.
        batch_size: Clips in a batch.
    """

    further_targets = ("converged", "familiar", "length")

    def __init__(
        self, pool: int = 4800, fresh: int = 1000, lookalikes: float = 0, seed: int = 0, batch_size: int = 20
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        if not 0 <= fresh <= pool or pool < 1 or seed < 0:
            raise UserError(
                "data.pool must be positive, data.fresh at most that, and data.seed not negative."
            )

    @cached_property
    def held_out(self) -> dict[str, SimulatedData]:
        """The benchmarks. Made inside the constructor, they would take its arguments for their own."""
        return {"flocks": flocks(), "boids": boids()}

    def prepare_data(self) -> None:
        fitting = self.trainer is None or self.trainer.state.fn == "fit"
        if fitting:
            self.held_out["flocks"].prepare("train")
        for data in self.held_out.values():
            data.prepare("val" if fitting or self.trainer.state.fn == "validate" else "test")  # type: ignore[union-attr]

    def sources(self, split: Split) -> list[str]:
        if split == "train":
            return [f"varied/stream {self.hparams['seed']}"]
        return [name for data in self.held_out.values() for name in data.sources(split)]

    def names(self, split: Split) -> Sequence[str]:
        if split != "train":
            return self.sources(split)
        first = self.hparams["fresh"] * (self.trainer.current_epoch if self.trainer else 0)
        return [f"varied/{index}" for index in range(first, first + self.hparams["pool"])]

    def clip(self, name: str) -> Clip:
        kind = name.partition("/")[0]
        if kind in self.held_out:
            return self.held_out[kind].clip(name)
        return varied_clip(
            np.random.default_rng([self.hparams["seed"], seed_of(name)]), self.hparams["lookalikes"]
        )

    def reference_labels(self) -> list[Labels]:
        switching = [scenes.switching_boids(np.random.default_rng(seed), True).labels for seed in range(50)]
        return self.held_out["flocks"].labels("train") + [
            replace(clip, polarization=math.nan) for clip in switching
        ]

    def usual_scale(self) -> Scale:
        return self.held_out["flocks"].usual_scale()

    def summary(self, split: Split) -> str:
        return "\n".join(data.summary(split) for data in self.held_out.values())
