"""Frames to event-camera streams, and event files."""
