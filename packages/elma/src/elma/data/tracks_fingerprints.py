"""Names for stretches of tracks that depend on their content alone, whatever file holds them.

Checkpoints store these names, so the hash must never change.
"""

import numpy as np

from elma.data.tracks_recording import Recording

RUN = 8  # rows: shorter stretches would recur by chance on a grid


def fingerprints(recording: Recording) -> np.ndarray:
    """Hash each run of `RUN` rows in which one agent moves, with their frame numbers or times."""
    runs = len(recording.agent) - RUN + 1
    if runs < 1:
        return np.zeros(0, np.uint64)
    # Saving a table again may change its last digits. Adding zero turns −0 into 0.
    values = np.column_stack([recording.positions, recording.stamp]).round(6) + 0.0
    hashes = np.zeros(runs, np.uint64)
    for offset in range(RUN):
        for bits in values[offset : offset + runs].view(np.uint64).T:
            hashes = (hashes ^ bits) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(29)
    moves = (values[:runs, :2] != values[RUN - 1 :, :2]).any(1)
    return hashes[moves & (recording.agent[:runs] == recording.agent[RUN - 1 :])]
