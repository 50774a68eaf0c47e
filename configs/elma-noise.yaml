# The paper's way to sample, a Langevin chain from noise with no proposal, at a size that suits a CPU.
model:
  class_path: Elma
  init_args:
    start: noise
data:
  class_path: crowd
  init_args:
    val_scenes: 15
    batch_size: 16
trainer:
  max_epochs: 4
