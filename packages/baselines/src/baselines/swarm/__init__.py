"""Rivals of evMAP. Each is a `SwarmTask`, trained with `evmap fit --model baselines.NAME`."""
