"""One module per format, imported only when a file needs it.

Each has ``open_source(file, hints)``, and those that we write have a ``Sink``.
"""
