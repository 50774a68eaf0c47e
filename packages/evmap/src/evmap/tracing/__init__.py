"""From events to short tracks: onsets, tracing, and what each track says about its neighbourhood."""
