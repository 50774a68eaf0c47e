"""Fast flocking simulation, order measures and rendering."""
