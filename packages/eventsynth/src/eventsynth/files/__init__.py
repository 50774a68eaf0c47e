"""Event files: ``reading`` and ``writing`` face the user, and ``formats`` has one module per format."""
