"""Pictures and films of events."""
