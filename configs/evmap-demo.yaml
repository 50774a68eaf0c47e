# The short evMAP run of `make demo`.
trainer:
  max_epochs: 6
data:
  batch_size: 4
