"""Error over time, interval coverage and change detection."""
