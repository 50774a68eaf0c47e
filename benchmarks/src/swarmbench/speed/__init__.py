"""Timings of each package beside its peers, as ratios within one run."""
