"""Plain PyTorch modules that know nothing of Lightning.

Shapes: N agents, S futures of each, T instants, C action classes, D channels.
"""
