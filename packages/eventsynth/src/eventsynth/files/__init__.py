"""Event files."""

from pathlib import Path

import numpy as np

from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.files.atomic import atomic


def write(path: str | Path, events: Events, *, overwrite: bool = False) -> None:
    """Write events as HDF5."""
    import h5py

    with atomic(Path(path), overwrite) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(format="eventsynth", version=1, width=events.width, height=events.height)
        for name, column in events.columns._asdict().items():
            file[f"events/{name}"] = column


def read(path: str | Path) -> Events:
    """Read our HDF5 or AEDAT4."""
    try:
        if Path(path).suffix == ".aedat4":
            import dv_processing

            recording = dv_processing.io.MonoCameraRecording(str(path))
            rows = np.concatenate([batch.numpy() for batch in iter(recording.getNextEventBatch, None)])
            width, height = recording.getEventResolution()
            return Events(rows["timestamp"], rows["x"], rows["y"], rows["polarity"], width, height)
        import h5py

        with h5py.File(path) as file:
            t, x, y, p = (file[f"events/{name}"][:] for name in "txyp")
            return Events(t, x, y, p, file.attrs["width"], file.attrs["height"])
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise EventError(f"Cannot read {path}: {error}") from error
