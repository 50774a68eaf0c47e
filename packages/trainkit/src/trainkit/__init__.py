"""The Lightning command line, run folders and safe checkpoints of Swarmcast."""
