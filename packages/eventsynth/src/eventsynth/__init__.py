"""Frames to event-camera streams, and event files."""

from eventsynth.conversion import Converter, convert, stream
from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.files.reading import read, read_chunks, read_frame_times, summarize
from eventsynth.files.summary import Summary
from eventsynth.files.writing import open_writer, write
from eventsynth.noise import add_noise
from eventsynth.representations import count_frames, time_surface, voxel_grid
from eventsynth.sensor import Sensor
from eventsynth.video.clip import Video
from eventsynth.viewing.view import view

__all__ = [
    "Converter",
    "EventError",
    "Events",
    "Sensor",
    "Summary",
    "Video",
    "add_noise",
    "convert",
    "count_frames",
    "open_writer",
    "read",
    "read_chunks",
    "read_frame_times",
    "stream",
    "summarize",
    "time_surface",
    "view",
    "voxel_grid",
    "write",
]
