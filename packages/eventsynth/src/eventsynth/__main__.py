"""Lets ``python -m eventsynth`` stand for the command."""

from eventsynth.cli import main

raise SystemExit(main())
