# The pedestrian weights that ship in the package. `make elma-weights` trains and exports them.
data:
  class_path: ethucy
  init_args:
    fold: zara1
    batch_size: 16
trainer:
  max_epochs: 60
  check_val_every_n_epoch: 20
