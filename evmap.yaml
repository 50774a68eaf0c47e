# evMAP on the swarm benchmark: `evmap fit --config evmap.yaml`. The data is simulated on first use.
# `evmap fit --print_config` lists every setting.
seed_everything: 0
trainer:
  max_epochs: 20
model:
  class_path: EvMap
  init_args:
    encoder: motion
    learning_rate: 0.003
data:
  class_path: flocks
  init_args:
    train: 594
    val: 149
    test: 247
    batch_size: 4
