"""The pixel model as a Numba kernel.

The kernel takes one tile of neighbouring pixels through many frames, so that the tile's state stays in the
processor's cache. It leaves each event as one 64-bit key::

    microseconds since the previous frame (32 bits) | pixel (31) | polarity (1)
"""

import math

import numpy as np
from numba import njit
from numba.typed import List
from numpy import float32, uint32, uint64

from eventsynth.camera.randomness import mix, random_normal, random_uniform
from eventsynth.camera.state import Model, Pixels, Step
from eventsynth.jit import kernel

_LINEAR_BELOW = 20
_LINEAR_SLOPE = math.log(_LINEAR_BELOW) / _LINEAR_BELOW
# What is left over is postponed, so one absurd step cannot ask for unbounded memory.
_MAX_EVENTS_PER_STEP = 4096


@kernel(nogil=True)
def log_intensity(grey: np.ndarray, hdr: bool, out: np.ndarray) -> None:
    """Write the log intensity of grey levels from 0 to 255, which is linear near black."""
    for i in range(len(grey)):
        level = float(grey[i])
        out[i] = level if hdr else level * _LINEAR_SLOPE if level <= _LINEAR_BELOW else math.log(level)


@kernel()
def key_buffers(tiles: int) -> list[np.ndarray]:
    """Return one array for each tile, in a list whose items the kernel can replace with larger ones."""
    buffers = List()
    for _ in range(tiles):
        buffers.append(np.empty(0, np.int64))
    return buffers


@njit(inline="always")
def _brightness(grey: float) -> float32:
    return (max(float32(grey), float32(0)) + float32(20)) * float32(1 / 275)


@njit(error_model="numpy")
def _advance_noise(model: Model, noise: np.ndarray, step: Step, before: np.ndarray) -> None:
    """Filter white noise into each photoreceptor's noise, keeping the old noise in ``before``."""
    # v2e leaves this gain unclamped, and diverges at low frame rates.
    gain = min(1.0, 2 * math.pi * model.cutoff_hz * step.span_us * 1e-6)
    kick = model.noise_rms * math.sqrt(gain * (2 - gain))
    for i in range(len(before)):
        before[i] = noise[i]
        noise[i] = (1 - gain) * noise[i] + kick * random_normal(step.random_key, step.first_pixel + i)


@njit(error_model="numpy")
def _integrate(
    model: Model,
    pixels: Pixels,
    step: Step,
    grey: np.ndarray,
    jitter: np.ndarray,
    level: np.ndarray,
    before: np.ndarray,
    stirred: np.ndarray,
) -> None:
    """Low-pass and leak every pixel, without branches, and flag those that may fire.

    Each pixel's distance from its memory is left in ``before`` for the step's start and in ``level`` for
    its end.
    """
    photoreceptor, memory, drift = (
        pixels.photoreceptor[step.tile],
        pixels.memory[step.tile],
        pixels.drift[step.tile],
    )
    on, off = pixels.on_threshold[step.tile], pixels.off_threshold[step.tile]
    noise, leak = pixels.noise[step.tile], pixels.leak_per_s[step.tile]
    dt = float32(step.span_us * 1e-6)
    bandwidth = float32(2 * math.pi * model.cutoff_hz * dt if model.cutoff_hz > 0 else 1e9)
    noisy = model.noise_rms > 0
    for i in range(len(grey)):
        old = photoreceptor[i]
        gain = bandwidth * _brightness(grey[i])
        gap = level[i] - old
        # Snapping keeps a fading black pixel out of slow subnormal numbers.
        new = level[i] if (gain >= 1) | (abs(gap) < float32(1e-6)) else old + gain * gap
        leaked = drift[i] - leak[i] * dt * jitter[i]
        start, change = old - memory[i] - drift[i], new - memory[i] - leaked
        if noisy:
            start += before[i]
            change += noise[i]
        stirred[i] = (change >= on[i]) | (-change >= off[i])
        photoreceptor[i], drift[i], before[i], level[i] = new, leaked, start, change


@njit(error_model="numpy")
def _list_stirred(stirred: np.ndarray, listed: np.ndarray) -> np.int64:
    """Write the indices of the flagged pixels, passing over still ones eight at a time."""
    words = stirred.view(uint64)
    count = uint64(0)
    for word in range(len(words)):
        if words[word]:
            for byte in range(8):
                listed[count] = 8 * word + byte
                count += uint64(stirred[uint64(8 * word + byte)])
    return np.int64(count)


@njit(error_model="numpy")
def _most_crossings(pixels: Pixels, step: Step, change: np.ndarray) -> np.int32:
    """Return the number of thresholds that the busiest pixel crosses, and at least 1."""
    on, off = pixels.on_threshold[step.tile], pixels.off_threshold[step.tile]
    most = np.int32(1)
    for i in range(len(change)):
        crossings = np.float64(abs(change[i])) / (on[i] if change[i] > 0 else off[i])
        most = max(most, np.int32(min(crossings, _MAX_EVENTS_PER_STEP)))
    return most


@njit(error_model="numpy")
def _fire_once(
    model: Model,
    pixels: Pixels,
    step: Step,
    slot_us: float,
    slot: int,
    before: np.ndarray,
    change: np.ndarray,
    listed: np.ndarray,
    again: np.ndarray,
    keys: np.ndarray,
) -> tuple[np.int64, np.int64]:
    """Take each listed pixel over its ``slot``-th threshold of this step, without branches.

    Returns:
        The number of events written to ``keys``, and of pixels written to ``again`` for another round.
    """
    on_threshold, off_threshold = pixels.on_threshold[step.tile], pixels.off_threshold[step.tile]
    drift, last_event_us = pixels.drift[step.tile], pixels.last_event_us[step.tile]
    span, start = float(step.span_us), float(step.start_us)
    # v2e applies the refractory period, and notes the time of events, only where it outlasts a slot.
    rests = model.refractory_us > slot_us
    fired = remaining = uint64(0)
    for i in listed:
        on = change[i] > 0
        up, down = on_threshold[i], -off_threshold[i]
        jump = up if on else down
        last = last_event_us[i]
        if model.crossing:
            travel = max(float32(1e-30), (change[i] - before[i]) * jump)
            share = min(float32(1), (float32(slot) * jump - before[i]) * jump / travel)
            when = max(np.ceil(share * span), max(1.0, last - start + model.refractory_us))
            fires = going = when <= span
            last_event_us[i] = when + start if fires else last
        else:
            when = slot * slot_us
            fires, going = (when + start - last > model.refractory_us) | (not rests), True
            last_event_us[i] = when + start if fires & rests else last
            when += 0.5
        keys[fired] = int(when) << 32 | (step.first_pixel + np.int64(i)) << 1 | on
        fired += uint64(fires)
        drift[i] += jump * float32(fires)
        again[remaining] = i
        remaining += uint64(going & (abs(change[i]) >= (slot + 1.0) * abs(jump)))
    return np.int64(fired), np.int64(remaining)


@njit(error_model="numpy")
def _add_shots(model: Model, pixels: Pixels, step: Step, grey: np.ndarray, keys: np.ndarray) -> int:
    """Write shot-noise events and return their number.

    Candidates are found by geometric leaps at the highest rate of any pixel, then thinned.
    """
    highest = min(1 - 1e-12, model.likeliest_shot_hz * step.span_us * 1e-6)
    counter = mix(step.random_key + uint64(step.tile))
    fired, place = 0, -1.0
    while highest > 0:
        counter += uint64(3)
        place += 1 + np.floor(math.log(random_uniform(counter)) / math.log1p(-highest))
        if not place < len(grey):
            break
        i = int(place)
        chance = model.shot_rate_hz / 2 * step.span_us * 1e-6 * (1 - 0.75 * _brightness(grey[i]))
        on_chance = chance * model.pos_thres / pixels.on_threshold[step.tile, i]
        either = on_chance + chance * model.neg_thres / pixels.off_threshold[step.tile, i]
        draw = random_uniform(counter + uint64(1)) * max(highest, either)
        if draw < either:
            when = math.ceil(step.span_us * (random_uniform(counter + uint64(2)) if model.crossing else 1.0))
            keys[fired] = when << 32 | (step.first_pixel + i) << 1 | int(draw < on_chance)
            fired += 1
            pixels.memory[step.tile, i], pixels.drift[step.tile, i] = pixels.photoreceptor[step.tile, i], 0
    return fired


@njit
def _with_room(keys: np.ndarray, used: np.int64, wanted: int) -> np.ndarray:
    if used + wanted <= len(keys):
        return keys
    larger = np.empty(2 * (used + wanted), np.int64)
    for i in range(used):
        larger[i] = keys[i]
    return larger


@kernel(nogil=True, error_model="numpy")
def sense(
    model: Model,
    pixels: Pixels,
    frames: np.ndarray,
    table: np.ndarray,
    jitters: np.ndarray,
    times_us: np.ndarray,
    first_frame: int,
    buffers: list[np.ndarray],
    starts: np.ndarray,
    worker: int,
    workers: int,
) -> None:
    """Take one worker's share of the tiles through some frames.

    Args:
        model: The shared settings.
        pixels: The state, which is changed in place.
        frames: (frames, pixels) grey levels, uint8 or float32.
        table: The log intensity of each of the 256 whole grey levels.
        jitters: Random factors on the leak, more than a tile has pixels; each step takes a random stretch.
        times_us: The previous frame's time, then those of ``frames``.
        first_frame: The number of ``frames[0]`` in the stream.
        buffers: Receives each tile's keys, frame after frame.
        starts: (tiles, frames + 1) zeros; receives the index at which each frame's keys start.
        worker: Which share to take.
        workers: The number of shares.
    """
    tiles, tile_size = pixels.memory.shape
    for tile in range(worker, tiles, workers):
        first_pixel = tile * tile_size
        size = min(tile_size, frames.shape[1] - first_pixel)
        level, before = np.empty(size, float32), np.empty(size, float32)
        stirred = np.zeros((size + 7) // 8 * 8, np.uint8)
        listed, again = np.empty(size + 1, uint32), np.empty(size, uint32)
        memory, drift = pixels.memory[tile], pixels.drift[tile]
        keys, used = buffers[tile], np.int64(0)
        for k in range(len(frames)):
            random_key = mix(mix(uint64(model.seed)) + uint64(first_frame + k))
            step = Step(tile, first_pixel, times_us[k], times_us[k + 1] - times_us[k], random_key)
            grey = frames[k][first_pixel : first_pixel + size]
            if frames.itemsize == 1:
                for i in range(size):
                    level[i] = table[np.uint8(grey[i])]
            else:
                log_intensity(grey, model.hdr, level)
            if model.noise_rms > 0:
                _advance_noise(model, pixels.noise[tile], step, before)
            jitter = jitters[mix(random_key - uint64(tile + 1)) % uint64(len(jitters) - size) :]
            _integrate(model, pixels, step, grey, jitter, level, before, stirred)
            active = going = listed[: _list_stirred(stirred, listed)]
            slots = _MAX_EVENTS_PER_STEP if model.crossing else _most_crossings(pixels, step, level)
            for slot in range(1, slots + 1):
                keys = _with_room(keys, used, len(going))
                fired, remaining = _fire_once(
                    model, pixels, step, step.span_us / slots, slot, before, level, going, again, keys[used:]
                )
                used, going = used + fired, again[:remaining]
                if not remaining:
                    break
            # Once a step, as in v2e: the rounding decides whether a pixel that returns to a level fires.
            for i in active:
                memory[i], drift[i] = memory[i] + drift[i], 0
            keys = _with_room(keys, used, size)
            used += _add_shots(model, pixels, step, grey, keys[used:])
            starts[tile, k + 1] = used
        buffers[tile] = keys
