"""The command's arguments. Each long flag is also accepted with underscores, as v2e spells it."""

import argparse
import re
from pathlib import Path
from typing import Any, NoReturn

from eventsynth.errors import EventError
from eventsynth.files.layout import MICROSECONDS_PER
from eventsynth.files.writing import FORMATS, SUFFIXES
from eventsynth.sensor import PRESETS, Sensor

_CAMERAS = {128: (128, 128), 240: (240, 180), 346: (346, 260), 640: (640, 480), 1024: (1024, 768)}
_SENSOR_FLAGS = {
    "pos_thres": "rise in log intensity for an ON event",
    "neg_thres": "fall in log intensity for an OFF event",
    "sigma_thres": "spread of the thresholds among pixels",
    "cutoff_hz": "photoreceptor bandwidth at white; 0 is unlimited",
    "leak_rate_hz": "ON events a second from a still pixel",
    "shot_noise_rate_hz": "noise events a second from a dark pixel",
    "refractory_period_s": "a pixel's silence after an event",
    "leak_jitter_fraction": "spread of the leak over time",
    "noise_rate_cov_decades": "spread of the leak among pixels",
}
_REFUSED = {
    "synthetic_input": "it would run a module; feed its frames to eventsynth.Converter, or save them as .npy",
    "slomo_model|slomo_stats_plot": "optical flow replaces SuperSloMo",
    "cs_lambda_pixels|cs_tau_p_ms|scidvs": "only the standard DVS pixel is modelled",
    "(show|save)_dvs_model_state|record_single_pixel_states": "the pixels' inner state is not recorded",
    "label_signal_noise": "events carry no labels",
    "vid_orig|vid_slomo": "the input is not copied; --ddd_output stores its frames",
    "output_in_place": "name the folder with -o",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Say what is wrong without a screenful of usage."""
        self.exit(2, f"eventsynth: error: {message}. See `{self.prog} --help`.\n")


def size(text: str) -> tuple[int, int] | str:
    """Parse WIDTHxHEIGHT or "fit"."""
    if found := re.fullmatch(r"(\d+)[x×,](\d+)", text.lower()):
        return int(found[1]), int(found[2])
    if text != "fit":
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 346x260")
    return text


def crop(text: str) -> tuple[int, ...]:
    """Parse L,R,T,B, with or without brackets."""
    return tuple(map(int, text.strip("()").split(",")))


def seconds(text: str) -> float:
    """Parse a finite time."""
    if not abs(value := float(text)) < 1e12:
        raise ValueError(text)
    return value


def boolean(text: str) -> bool:
    """Parse v2e's words for yes and no."""
    return ("no", "yes", "false", "true", "0", "1", "n", "y", "f", "t").index(text.lower()) % 2 == 1


_ON_BY_DEFAULT: dict[str, Any] = {
    "type": boolean,
    "nargs": "?",
    "const": True,
    "default": True,
    "metavar": "BOOL",
}


def _unless_none(text: str) -> str | None:
    return None if text in ("None", "") else text


def _add_reading(parser: argparse.ArgumentParser, size_help: str) -> None:
    add = parser.add_argument
    add("--size", type=size, metavar="WxH", help=size_help)
    add("--start-time", type=seconds, metavar="S", help="seconds from the first frame or event")
    add("--stop-time", type=seconds, metavar="S", help="seconds from the first frame or event")
    add("--time-unit", choices=MICROSECONDS_PER, help="the unit of time in a table that does not tell it")
    add("--columns", metavar="txyp", help="the order of a table's columns, with _ for one to ignore")


def _add_video(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument_group("frames").add_argument
    return [
        add(
            "--fps",
            "--input-frame-rate",
            type=float,
            help="needed for images and arrays; replaces a video's times",
        ),
        add(
            "--slowdown",
            "--input-slowmotion-factor",
            type=float,
            metavar="N",
            help="the video is N times slower than life",
        ),
        add("--crop", type=crop, metavar="L,R,T,B", help="pixels to remove from each side"),
        add("--width", "--output-width", type=int, metavar="W", help="alone, it keeps the picture's shape"),
        add("--height", "--output-height", type=int, metavar="H"),
        *(
            add(f"--dvs{n}", dest="camera", action="store_const", const=size, help="{}x{}".format(*size))
            for n, size in _CAMERAS.items()
        ),
        add("--white", type=float, help="the value of white in images or an array"),
        add(
            "--no-interpolation",
            "--disable-slomo",
            action="store_true",
            help="use only the input's own frames",
        ),
        add(
            "--timestamp-resolution",
            type=seconds,
            metavar="S",
            help="interpolate frames at most this far apart",
        ),
        add(
            "--auto-timestamp-resolution",
            **_ON_BY_DEFAULT,
            help="interpolate until nothing moves over a pixel a frame (true)",
        ),
        add(
            "--batch-size", type=int, metavar="N", help="frames converted at a time; the events stay the same"
        ),
    ]


def _add_sensor(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument_group("sensor").add_argument
    return [
        add(
            "--preset",
            "--dvs-params",
            type=_unless_none,
            metavar="|".join(PRESETS),
            help="other flags win over it",
        ),
        *(
            add(
                "--" + name.removesuffix("_s").replace("_", "-"),
                dest=name,
                type=float,
                metavar="X",
                help=f"{meaning} ({getattr(Sensor, name):g})",
            )
            for name, meaning in _SENSOR_FLAGS.items()
        ),
        add(
            "--photoreceptor-noise",
            action="store_true",
            help="make shot noise from Gaussian noise in the pixel",
        ),
        add("--hdr", action="store_true", help="the input already holds log intensity"),
        add(
            "--timing",
            choices=("crossing", "v2e"),
            help="each event's own time (crossing), or v2e's shared times",
        ),
        add("--seed", type=int, default=0, help="fixes the mismatch and the noise (0)"),
        add("--dvs-emulator-seed", type=int, metavar="SEED", help="the same, but 0 draws a new seed"),
        add(
            "--backend",
            choices=("numba", "v2e"),
            default="numba",
            help="v2e runs an installed v2e's emulator",
        ),
        add("--threads", type=int, metavar="N", help="for the sensor (one for each core)"),
    ]


def _add_folder(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument_group("v2e's folder of outputs, instead of --out").add_argument
    return [
        add("-o", "--output-folder", type=Path, metavar="DIR", help="(v2e-output)"),
        add(
            "--unique-output-folder",
            **_ON_BY_DEFAULT,
            help="number the folder if it is in use (true)",
        ),
        *(
            add(f"--dvs-{kind}", type=_unless_none, metavar="NAME")
            for kind in ("h5", "text", "aedat2", "aedat4")
        ),
        add(
            "--ddd-output",
            "--davis-output",
            action="store_true",
            help="store the frames in the --dvs-h5 file",
        ),
        add(
            "--dvs-vid",
            type=_unless_none,
            default="dvs-video.avi",
            metavar="NAME",
            help="the film (dvs-video.avi)",
        ),
        add(
            "--dvs-exposure",
            nargs="+",
            default=["duration", "0.01"],
            metavar="MODE",
            help="duration S (0.01), count N, area_count N SIDE, or source",
        ),
        add("--dvs-vid-full-scale", type=int, default=2, metavar="N", help="events for black or white (2)"),
        add("--avi-frame-rate", type=int, default=30, metavar="N", help="the film's playback rate (30)"),
    ]


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="eventsynth",
        description="Simulate an event camera, and convert, describe and show event files.",
        epilog="A v2e command line works as it is: eventsynth -i clip.mov --dvs346 --dvs_h5 events.h5",
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, meaning: str, usage: str) -> argparse.ArgumentParser:
        usage = f"eventsynth {name} {usage} [options]"
        return commands.add_parser(name, help=meaning, description=meaning, usage=usage, allow_abbrev=False)

    convert = command(
        "convert", "make events from frames, or change an event file's format", "INPUT --out FILE"
    )
    add = convert.add_argument
    add(
        "input",
        nargs="?",
        type=Path,
        help="a video, an image folder, a .npy array of frames, or an event file",
    )
    add("-i", "--input", dest="v2e_input", type=Path, metavar="INPUT", help="the same, as v2e names it")
    add("--out", type=Path, metavar="FILE", help=" ".join(SUFFIXES))
    add("--format", choices=FORMATS, help="instead of the one that the suffix implies")
    add("--compress", action="store_true", help="pack HDF5 with gzip: smaller, slower")
    add("--zero-time", action="store_true", help="move an event file's first event to time 0")
    add("--quiet", action="store_true", help="print only errors and warnings")
    add("--no-preview", action="store_true", help="accepted for v2e's sake; no window ever opens")
    add("--skip-video-output", action="store_true", help="put no film in v2e's folder")
    _add_reading(convert, "resize frames to this; or an event file's sensor size, or 'fit'")
    convert.set_defaults(
        frame_flags=_add_video(convert) + _add_sensor(convert), folder_flags=_add_folder(convert)
    )

    info = command("info", "describe an event file", "FILE")
    view = command("view", "draw an event file: ON in orange, OFF in blue", "FILE --out x.mp4")
    view.add_argument(
        "--out", type=Path, required=True, help=".mp4, .gif or .avi; or .png for the middle window"
    )
    view.add_argument(
        "--window-ms", type=seconds, metavar="MS", help="the time in one frame (by the length, 1 to 40)"
    )
    view.add_argument(
        "--full-scale", type=int, default=2, metavar="N", help="events for the strongest colour (2)"
    )
    for reader in (info, view):
        reader.add_argument("input", type=Path, metavar="FILE")
        _add_reading(reader, "the sensor size, where the file does not store it")
    for writer in (convert, view):
        writer.add_argument("--overwrite", action="store_true", help="replace existing files")
    return parser


def parse(argv: list[str]) -> argparse.Namespace:
    """Parse a command line of ours or of v2e's, which has no subcommand."""
    words = ["convert"] if argv and argv[0].startswith("-") and argv[0] not in ("-h", "--help") else []
    for word in argv:
        flag, equals, value = word.partition("=")
        if flag.startswith("--"):
            for pattern, reason in _REFUSED.items():
                if re.fullmatch(pattern, flag[2:].replace("-", "_")):
                    raise EventError(f"v2e's {flag} is not supported: {reason}.")
            word = flag.replace("_", "-") + equals + value
        words.append(word)
    return _parser().parse_args(words)


def given(args: argparse.Namespace, flags: list[argparse.Action]) -> str | None:
    """Return the first of some flags that the user has set."""
    return next((flag.option_strings[-1] for flag in flags if getattr(args, flag.dest) != flag.default), None)
