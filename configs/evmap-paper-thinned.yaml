# Put after evmap-paper.yaml: the same model on a fortieth of the events, so that a CPU can train it.
trainer:
  max_epochs: 4
  accumulate_grad_batches: 1
model:
  chunk_ticks: 4
  max_events: 256
data:
  batch_size: 4
