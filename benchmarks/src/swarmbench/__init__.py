"""Swarmcast's benchmark suites, demo and speed measurements."""
