"""The encoders and the dual-memory core, as plain torch modules."""
