# The published evMAP as far as the paper describes it: 12,913 parameters, every event, one task at a time.
# Add `--model.targets [convergence]` for the other task. docs/evmap-paper.md lists what had to be decided.
trainer:
  max_epochs: 75
  accumulate_grad_batches: 64 # the paper's batch, a sequence at a time
  gradient_clip_val: null
  log_every_n_steps: 1
model:
  encoder: fourier
  chunk_ticks: 1
  targets: [strength]
  intervals: false
  relative_loss: false
  learning_rate: 0.001
  weight_decay: 0
  schedule: paper
  augment: false
data:
  class_path: flocks
  init_args:
    batch_size: 1
