# The weights that come with the package. `make evmap-weights` trains and installs them.
trainer:
  max_epochs: 34
model:
  hidden: 128
  weight_decay: 0.02
data: varied
