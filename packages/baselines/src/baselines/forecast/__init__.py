"""Rivals of ELMA. Each is a `ForecastTask`, trained with `elma fit --model baselines.NAME`."""
