# Interaction and change detection. Training switches at random times, so that a clock cannot pass.
# Test with `--data.switch never`, `fixed` or `random`.
trainer:
  max_epochs: 8
data:
  class_path: boids
  init_args:
    switch: random
