# ELMA on the built-in crowd, with the default settings: elma fit --config elma.yaml
# Options on the command line win, so `--data jaad` trains the same model on JAAD. See docs/elma.md.
seed_everything: 0
model:
  class_path: Elma
  init_args:
    start: proposal # or noise, as in the paper
    samples: 20
    width: 32
    layers: 1
    stride: 4
    proposal_width: 256
data:
  class_path: crowd # or ethucy, jaad, titan, actev, tracks
trainer:
  max_epochs: 16
  limit_train_batches: 400
