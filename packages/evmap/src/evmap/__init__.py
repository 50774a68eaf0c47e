"""Interaction strength and convergence time of a swarm from event-camera streams."""
