"""The simulated camera: grey frames in, ordered events out."""
