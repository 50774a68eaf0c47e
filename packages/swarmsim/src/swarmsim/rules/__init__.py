"""The flocking rules, one to a file."""
