title: "evMAP's Figure 15: detecting interaction"
command: evmap
columns: [balanced accuracy, false alarms]
figures:
  - {kind: accuracy}
notes:
  - Interaction is on or off for a whole sequence, and is the only label.
  - The two memory models read short tracks, and answer from their memories alone.
  - The paper's figure has every model above 90% within a short time, and its frame models at 100%.

defaults:
  data: boids
  data.switch: never
  model.targets: [interacting]
  smoke: {max_steps: 2, data.train: 4, data.val: 2, data.test: 2}
  cpu: {budget_s: 20, data.val: 4, data.test: 40}
  paper: {budget_s: 1800, seeds: [0, 1, 2]}

rows:
  evMAP: {model: EvMap, model.readout: false}
  Eventformer: {model: baselines.Eventformer, model.encoder: motion, model.readout: false}
  SlowFast:
    model: baselines.SlowFast
    cpu: {data.batch_size: 16}
    paper: {model.size: paper, model.learning_rate: 0.001}
  MViTv2:
    model: baselines.MViTv2
    cpu: {data.batch_size: 16}
    paper: {model.size: paper, model.learning_rate: 0.0001}
  AEGNN:
    model: baselines.AEGNN
    cpu: {data.batch_size: 16}
    paper: {model.size: paper, model.learning_rate: 0.005, model.weight_decay: 0.005}
