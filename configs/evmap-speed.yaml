# The speed ablation, one short run for each speed: add `--data.speed 0.5` or `0.3`.
trainer:
  max_epochs: 10
data:
  train: 297
  val: 72
  batch_size: 4
