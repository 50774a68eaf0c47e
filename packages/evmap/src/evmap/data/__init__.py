"""Event streams, the swarm benchmark and its data module."""
