# The published set-up. It needs a GPU; on a CPU, add --model.width 16. See docs/elma-paper.md.
model:
  class_path: Elma
  init_args:
    start: noise
    steps: 50
    width: 512
    layers: 2
    stride: 1
    replay: 0.95
    optimizer: rmsprop
    learning_rate: 0.00008
data:
  class_path: crowd # the paper has actev and titan
  init_args:
    batch_size: 8
