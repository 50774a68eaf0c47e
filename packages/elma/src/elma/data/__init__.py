"""Data sets. Each adapter yields `Scene`s, which `Windows` cuts into one kind of `Batch`."""
