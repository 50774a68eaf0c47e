"""Reading chosen frames of a clip from a folder of numbered images or from a video."""

from collections.abc import Iterator
from pathlib import Path

import av
from PIL import Image

from trainkit.errors import UserError


def read_frames(footage: Path, numbers: list[int]) -> Iterator[Image.Image]:
    """Yield the frames with these ascending numbers. A video's first frame is 0."""
    return (_images if footage.is_dir() else _video)(footage, numbers)


def _images(folder: Path, numbers: list[int]) -> Iterator[Image.Image]:
    paths = {
        int(path.stem): path
        for path in folder.iterdir()
        if path.stem.isdecimal() and path.suffix.lower() in (".png", ".jpg", ".jpeg")
    }
    if missing := set(numbers) - paths.keys():
        raise UserError(
            f"{folder} has no image of frame {min(missing)}, such as {min(missing):06d}.png. "
            "Unpack or extract the clip's frames again."
        )
    for number in numbers:
        try:
            with Image.open(paths[number], formats=["PNG", "JPEG"]) as image:
                yield image.convert("RGB")
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise UserError(
                f"{paths[number]} cannot be read ({error}). Unpack or extract it again."
            ) from None


def _video(path: Path, numbers: list[int]) -> Iterator[Image.Image]:
    wanted = set(numbers)
    try:
        # With the format fixed, a playlist that is named like a video cannot open other files or addresses.
        with av.open(str(path.resolve()), format="mp4") as video:
            for number, frame in enumerate(video.decode(video=0)):
                if number in wanted:
                    wanted.remove(number)
                    yield frame.to_image()
                if not wanted:
                    return
    except (av.FFmpegError, IndexError) as error:
        raise UserError(f"{path} is not a readable MP4 video ({error}). Download it again.") from None
    if wanted:
        raise UserError(f"{path} ends before frame {min(wanted)}, which has boxes. Download it again.")
