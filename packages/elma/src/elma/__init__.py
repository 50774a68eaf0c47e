"""Energy-based forecasts of the paths and actions of many agents."""
