"""What each subcommand does."""

import gc
import secrets
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import fields

import numpy as np

from eventsynth.cli.arguments import given
from eventsynth.cli.v2e_folder import Folder
from eventsynth.conversion import Converter, Stretch, stretches
from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.files.atomic import check_free
from eventsynth.files.reading import ReadOptions, first_time_us, read_chunks, summarize
from eventsynth.files.writing import open_writer, write
from eventsynth.prefetch import ahead
from eventsynth.sensor import Sensor
from eventsynth.video.clip import Video
from eventsynth.video.sources import holds_frames
from eventsynth.viewing import view as viewing


def _read_options(args: Namespace) -> ReadOptions:
    options = ReadOptions(size=args.size, time_unit=args.time_unit, columns=args.columns)
    if args.start_time is not None or args.stop_time is not None:
        start_s, stop_s = args.start_time or 0, args.stop_time
        if stop_s is not None and stop_s <= start_s:
            raise EventError(f"--stop-time ({stop_s:g}) must be later than --start-time ({start_s:g}).")
        first_us = first_time_us(args.input, **options)
        options["start_us"] = first_us + round(start_s * 1e6)
        options["stop_us"] = None if stop_s is None else first_us + round(stop_s * 1e6)
    return options


def info(args: Namespace) -> None:
    """Describe an event file."""
    summary = summarize(args.input, **_read_options(args))
    size = f"{summary.width}x{summary.height}"
    lines = {
        "format": summary.format,
        "sensor": size if summary.size_known else f"not stored; the events span {size}",
        "events": f"{summary.count:,} ({summary.on_count:,} ON, {summary.count - summary.on_count:,} OFF)",
    }
    if summary.first_us is not None and summary.last_us is not None:
        seconds = (summary.last_us - summary.first_us) / 1e6
        lines["time"] = f"{seconds:.6f} s, from {summary.first_us:,} to {summary.last_us:,} µs"
        if seconds:
            lines["rate"] = f"{summary.count / seconds:,.0f} events/s"
    for name, value in lines.items():
        print(f"{name:<8}{value}")


def view(args: Namespace) -> None:
    """Draw an event file."""
    window_us = viewing.view(
        args.input,
        args.out,
        window_us=None if args.window_ms is None else round(args.window_ms * 1000),
        full_scale=args.full_scale,
        overwrite=args.overwrite,
        **_read_options(args),
    )
    print(f"Wrote {args.out}, with {window_us / 1000:g} ms to a frame.")


def convert(args: Namespace) -> None:
    """Make events from frames, or rewrite an event file."""
    if (args.input is None) == (args.v2e_input is None):
        raise EventError("Name one input, as in: eventsynth convert clip.mp4 --out clip.h5")
    args.input = (args.input or args.v2e_input).expanduser()
    folder_flag = given(args, args.folder_flags)
    if args.out and folder_flag:
        raise EventError(f"{folder_flag} belongs to v2e's folder of outputs; use it or --out, not both.")
    if not (args.out or folder_flag or args.v2e_input):
        raise EventError(f"Name the output, as in: eventsynth convert {args.input} --out events.h5")
    if args.out:
        if args.out.resolve() == args.input.resolve():
            raise EventError(f"{args.out} is the input, which would be lost; give --out a file of its own.")
        check_free(args.out, args.overwrite)
    done = _simulate(args) if holds_frames(args.input) else _rewrite(args)
    if not args.quiet:
        print(done)


def _rewrite(args: Namespace) -> str:
    if flag := given(args, args.frame_flags + args.folder_flags) or (not args.out and "-i without --out"):
        raise EventError(f"{args.input} already holds events, and {flag} applies only to frames.")

    def chunks() -> Iterator[Events]:
        origin_us = None
        for chunk in read_chunks(args.input, **_read_options(args)):
            if args.zero_time and len(chunk):
                origin_us = chunk.t[0] if origin_us is None else origin_us
                chunk.t = chunk.t - origin_us
            yield chunk

    count = write(args.out, chunks(), format=args.format, overwrite=args.overwrite, compress=args.compress)
    return f"Wrote {count:,} events to {args.out}."


def _sensor(args: Namespace) -> Sensor:
    settings = {f.name: value for f in fields(Sensor) if (value := getattr(args, f.name)) is not None}
    return Sensor.preset(args.preset, **settings) if args.preset else Sensor(**settings)


def _video(args: Namespace) -> Video:
    size = args.camera or (args.size != "fit" and args.size) or (args.width, args.height)
    interpolate = not args.no_interpolation
    return Video(
        args.input,
        fps=args.fps,
        start_s=args.start_time or 0.0,
        stop_s=args.stop_time,
        slowdown=1.0 if args.slowdown is None else args.slowdown,
        crop=args.crop or (0, 0, 0, 0),
        width=size[0],
        height=size[1],
        max_motion_px=1.0 if interpolate and args.auto_timestamp_resolution else None,
        max_step_s=args.timestamp_resolution if interpolate else None,
        white=args.white,
        batch_frames=args.batch_size,
    )


def _load_kernels() -> None:
    """Load Numba out of the garbage collector's sight, which saves a third of the command's start-up."""
    gc.disable()
    try:
        Converter(fps=1).feed(np.zeros((2, 1, 1), np.uint8))
        gc.freeze()
    finally:
        gc.enable()


def _simulate(args: Namespace) -> str:
    from tqdm import tqdm

    sensor, video = _sensor(args), _video(args)
    seed = args.seed if args.dvs_emulator_seed is None else args.dvs_emulator_seed or secrets.randbits(31)
    duration_us = video.duration_us()
    folder = None if args.out else Folder(args, f"{video}\n{sensor}\nseed={seed}\n")
    # The outputs need the sensor size, and must refuse it before any conversion starts.
    height, width = video.frame_shape(sensor.hdr)
    with ExitStack() as stack:
        take: Callable[[Stretch], None]
        if folder:
            take = stack.enter_context(folder.opened(width, height, duration_us or 0))
        else:
            options = {"format": args.format, "overwrite": args.overwrite, "compress": args.compress}
            writer = stack.enter_context(open_writer(args.out, width, height, **options))
            writer.check_times(0, duration_us or 0)
            take = lambda stretch: writer.append_frames(stretch.events, stretch.times_us)  # noqa: E731
        shown = (
            "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            if duration_us
            else "{elapsed}{postfix}"
        )
        pause_s = 0.1 if sys.stderr.isatty() else 10  # a log file keeps every redrawing
        progress = stack.enter_context(
            tqdm(total=duration_us, bar_format=shown, mininterval=pause_s, disable=args.quiet, leave=False)
        )
        _load_kernels()
        count = last_us = 0
        for stretch in ahead(
            stretches(video, sensor=sensor, seed=seed, backend=args.backend, threads=args.threads)
        ):
            take(stretch)
            count, last_us = count + len(stretch.events), int(stretch.times_us.max(initial=last_us))
            progress.set_postfix_str(f"{count:,} events", refresh=False)
            progress.update(min(last_us, duration_us or last_us) - progress.n)
    place = folder.path if folder else args.out
    return f"Wrote {count:,} events ({width}x{height}, {last_us / 1e6:g} s) to {place}."
