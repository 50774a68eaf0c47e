"""Videos, image folders and arrays as streams of timed grey frames."""
