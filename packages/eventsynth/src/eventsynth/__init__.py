"""Frames to event-camera streams, and event files."""

from eventsynth.conversion import convert
from eventsynth.errors import EventError
from eventsynth.events import Events
from eventsynth.files import read, write
from eventsynth.sensor import Sensor

__all__ = ["EventError", "Events", "Sensor", "convert", "read", "write"]
