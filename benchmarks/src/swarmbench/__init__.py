"""The Swarmcast demo and speed benchmarks."""
