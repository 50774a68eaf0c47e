# A first result on the built-in crowd. With its test, it takes about a minute and a half on a CPU.
data:
  class_path: crowd
  init_args:
    val_scenes: 15
    test_scenes: 50
trainer:
  max_epochs: 3
  limit_train_batches: 350
