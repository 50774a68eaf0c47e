"""Resampling a recording to a model's steps."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from elma.data.scene import Scene
from elma.data.tracks_recording import MOST_AGENTS, Recording, folded, too_many
from elma.schema import Protocol
from trainkit.errors import UserError

COARSEST = 5  # steps between an agent's rows
SNAP = 0.02  # of a step, or of the interval between rows: stamps are rounded


class Steps(NamedTuple):
    """Rows at whole steps: for each, the recording's row at or before it, the step, and the position."""

    row: np.ndarray
    step: np.ndarray
    positions: np.ndarray


def frames_a_step(recording: Recording, protocol: Protocol) -> float:
    """Return how many of the recording's frame numbers pass in a step."""
    if not protocol.rate_hz:
        if not recording.numbered:
            raise UserError("The model was trained on frames without a rate. Give the table a frame column.")
        return protocol.frame_step
    if recording.fps is None:
        raise UserError(
            f"The model takes {protocol.rate_hz:g} steps a second, and the rate of {recording} is unknown. "
            "Give fps, its frame numbers a second, or add a time column."
        )
    return recording.fps / protocol.rate_hz


def clock(recording: Recording, protocol: Protocol) -> tuple[np.ndarray, float]:
    """Return the time of each row and the usual interval between rows, both in steps."""
    interval = recording.interval / frames_a_step(recording, protocol)
    if interval > COARSEST and recording.tracked:
        raise UserError(
            f"The rows of {recording} are {interval:.3g} of the model's steps apart ({protocol}), and the "
            f"limit is {COARSEST}. Check fps. If times are in milliseconds, name their column `time (ms)`."
        )
    if recording.seconds is None or not protocol.rate_hz:
        return recording.frame / protocol.frame_step, interval
    return recording.seconds * protocol.rate_hz, interval


def resample(track: np.ndarray, time: np.ndarray, positions: np.ndarray, interval: float) -> Steps:
    """Interpolate rows, sorted by track and `time`, at the whole numbers of that time.

    Rows more than a step apart, with a row missing between them, leave a gap.
    """
    snapped = np.where(np.abs(time - time.round()) <= SNAP * min(interval, 1), time.round(), time)
    span = np.append(np.diff(time), np.inf)
    linked = np.append(np.diff(track) == 0, False) & (span <= max(1 + SNAP, 1.9 * interval))
    first = np.ceil(snapped)
    counts = np.where(linked, np.roll(first, -1) - first, first == snapped).astype(np.int64)
    row = np.repeat(np.arange(len(time)), counts)
    step = first[row] + np.arange(len(row)) - (counts.cumsum() - counts)[row]
    share = np.divide(
        step - time[row], span[row], out=np.zeros(len(row)), where=linked[row] & (span[row] > 0)
    )
    between = positions[row] + share[:, None] * (positions[row + linked[row]] - positions[row])
    return Steps(row, step.astype(np.int64), between)


def history(recording: Recording, protocol: Protocol) -> Steps:
    """Return the observed steps of everyone in the last frame, which is step 0."""
    time, interval = clock(recording, protocol)
    time, track, positions = time - time.max(), recording.tracks(), recording.positions
    ends = np.flatnonzero(np.diff(recording.agent, append=-1))
    # Agents that are stamped one after another were last seen a little before the end.
    ends = ends[time[ends] > (-SNAP * min(interval, 1) if recording.numbered else -0.75 * interval)]
    if len(ends) > MOST_AGENTS:
        raise too_many(recording, len(ends))
    recent = np.isin(track, track[ends]) & (time > -protocol.past_steps - 2 * COARSEST)
    starts = np.flatnonzero(recent)[np.searchsorted(track[recent], track[ends])]

    def continued(row: np.ndarray, other: np.ndarray, to: float) -> np.ndarray:
        span = np.where(row == other, 1, time[row] - time[other])
        return positions[row] + ((to - time[row]) / span)[:, None] * (positions[row] - positions[other])

    # Those are brought up to it. An agent seen for only part of a step gets a whole one, to have a velocity.
    late = time[ends] < 0
    brief = (time[starts] > -1) & (time[ends] - time[starts] >= 0.25)
    rows = np.concatenate([np.flatnonzero(recent), ends[late], starts[brief]])
    times = np.concatenate([time[recent], np.zeros(late.sum()), -np.ones(brief.sum())])
    later, earlier = continued(ends, np.maximum(ends - 1, starts), 0), continued(starts, ends, -1)
    places = np.concatenate([positions[recent], later[late], earlier[brief]])
    order = np.lexsort((times, track[rows]))
    row, step, places = resample(track[rows[order]], times[order], places[order], interval)
    observed = step > -protocol.past_steps
    return Steps(rows[order][row][observed], step[observed], places[observed])


def respell(recording: Recording, vocabulary: Iterable[str]) -> Recording:
    """Give labels the letter case of the first word in `vocabulary` that matches them."""
    spelling = {folded(word): word for word in reversed(list(vocabulary))}
    codes, labels = pd.factorize(recording.actions)
    labels = np.array([spelling.get(folded(label), label) for label in labels], dtype=object)
    return replace(recording, actions=labels[codes])


def as_scene(
    name: str, frame: np.ndarray, agent: np.ndarray, positions: np.ndarray, labels: np.ndarray, like: Protocol
) -> Scene:
    """Build a scene without boxes or cues. The `labels` are those of the group `action`."""
    order, rows = np.lexsort((agent, frame)), len(frame)
    return Scene(
        name=name,
        frame=frame[order],
        agent=agent[order],
        positions=positions[order].astype(np.float32),
        sizes=np.zeros((rows, 2), np.float32),
        cues=np.zeros((rows, 0), np.float32),
        labels=np.where(np.array(like.groups, dtype=str) == "action", labels[order, None].astype(str), ""),
    )
