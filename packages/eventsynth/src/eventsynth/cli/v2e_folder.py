"""The folder of outputs that a v2e command line asks for."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from eventsynth.conversion import Stretch
from eventsynth.errors import EventError
from eventsynth.files.atomic import atomic
from eventsynth.files.writing import open_writer
from eventsynth.viewing.exposure import Exposure, Shutter

_EVENT_FILES = {
    "dvs_h5": (".h5", "v2e-hdf5"),
    "dvs_text": (".txt", "text"),
    "dvs_aedat2": (".aedat", "aedat2"),
    "dvs_aedat4": (".aedat4", "aedat4"),
}

Take = Callable[[Stretch], None]


def _exposure(words: list[str]) -> Exposure:
    try:
        match [word.lower() for word in words]:
            case ["duration", seconds]:
                return Exposure("duration", round(float(seconds) * 1e6))
            case ["count", events]:
                return Exposure("count", int(events))
            case ["area_count", events, side]:
                return Exposure("area_count", int(events), int(side))
            case ["source"]:
                return Exposure("source")
        raise ValueError(words)
    except (ValueError, OverflowError):
        raise EventError(
            "--dvs_exposure takes 'duration SECONDS', 'count EVENTS', 'area_count EVENTS SIDE' or 'source', "
            f"with positive numbers, not {' '.join(words)!r}."
        ) from None


def _free_folder(wanted: Path, args: Namespace) -> Path:
    def in_use(path: Path) -> bool:
        return path.exists() and (not path.is_dir() or any(path.iterdir()))

    if args.overwrite or not in_use(wanted):
        return wanted
    if not args.unique_output_folder:
        raise EventError(f"{wanted} is not empty; pass --overwrite, or name another folder with -o.")
    return next(path for n in count(1) if not in_use(path := Path(f"{wanted.resolve()}-{n}")))


class Folder:
    """Event files, a film with its frame times, and a note of the settings.

    Attributes:
        path: The folder.
    """

    def __init__(self, args: Namespace, settings: str) -> None:
        self._args, self._settings, self._exposure = args, settings, _exposure(args.dvs_exposure)
        wanted = (args.output_folder or Path("v2e-output")).expanduser()
        if wanted.suffix.lower() in {suffix for suffix, _ in _EVENT_FILES.values()}:
            raise EventError(f"-o names a folder, as in v2e. For one file, use --out {wanted}.")
        if args.ddd_output and not args.dvs_h5:
            raise EventError("--ddd_output stores frames in the HDF5 file, so it needs --dvs_h5 NAME.")
        self.path = _free_folder(wanted, args)

    @contextmanager
    def opened(self, width: int, height: int, duration_us: int) -> Iterator[Take]:
        """Yield a function that passes each stretch to every output."""
        args, writers = self._args, []
        with ExitStack() as stack:
            for flag, (suffix, format) in _EVENT_FILES.items():
                if name := getattr(args, flag):
                    path, compress = (self.path / name).with_suffix(suffix), args.compress and suffix == ".h5"
                    opening = open_writer(
                        path, width, height, format=format, overwrite=args.overwrite, compress=compress
                    )
                    writers.append(stack.enter_context(opening))
                    writers[-1].check_times(0, duration_us)
            stack.enter_context(atomic(self.path / "v2e-args.txt", args.overwrite)).write_text(
                self._settings, "utf-8"
            )
            filming = args.dvs_vid and not args.skip_video_output
            film = stack.enter_context(self._film(width, height)) if filming else None

            def take(stretch: Stretch) -> None:
                for writer in writers:
                    writer.append_frames(
                        stretch.events, stretch.times_us, stretch.frames if args.ddd_output else None
                    )
                if film:
                    film(stretch)

            yield take

    @contextmanager
    def _film(self, width: int, height: int) -> Iterator[Take]:
        from eventsynth.viewing.film import GREY, open_film

        args, numbers = self._args, count()
        path, shutter = (self.path / args.dvs_vid).with_suffix(".avi"), Shutter(self._exposure, width, height)
        look = {"fps": args.avi_frame_rate, "full_scale": args.dvs_vid_full_scale, "colours": GREY, "zoom": 1}
        with (
            open_film(path, width, height, **look, overwrite=args.overwrite) as add,
            atomic(path.with_name(f"{path.stem}-frame_times.txt"), args.overwrite) as partial,
            partial.open("w", encoding="utf-8") as times,
        ):
            times.write(f"# The middle of each frame of {path.name}\n# frame\ttime (s)\n")

            def show(pictures: Iterable[tuple[float, np.ndarray]]) -> None:
                for middle_us, picture in pictures:
                    add(picture)
                    times.write(f"{next(numbers)}\t{middle_us / 1e6:.6f}\n")

            yield lambda stretch: show(shutter.expose(stretch.events, stretch.times_us))
            show(shutter.finish())
