title: "evMAP's Table 1: strength and convergence time from frames and from events"
command: evmap
columns: [strength EOT, convergence EOT]
notes:
  - EOT is the mean relative error over time; lower is better.
  - All models learn both tasks at once, with the same loss, labels, augmentation and training time.
  - >-
    A row marked (Fourier) embeds single events, as the paper does. The other two memory models read short
    tracks. Below the paper size, the Fourier rows read 256 events a chunk, and the frame models and AEGNN are
    small presets.

defaults:
  data: flocks
  data.batch_size: 4
  smoke: {max_steps: 2, data.train: 9, data.val: 1, data.test: 9}
  cpu: {budget_s: 60, data.val: 9}
  paper: {budget_s: 7200, seeds: [0, 1, 2], data.batch_size: 8, trainer.precision: bf16-mixed}

rows:
  evMAP:
    model: EvMap
    cpu: {seeds: [0, 1, 2]}
  Eventformer:
    model: baselines.Eventformer
    model.encoder: motion
    cpu: {seeds: [0, 1, 2]}
  SlowFast:
    model: baselines.SlowFast
    cpu: {seeds: [0, 1, 2], data.batch_size: 16}
    paper: {model.size: paper, model.learning_rate: 0.001}
  MViT:
    model: baselines.MViT
    cpu: {data.batch_size: 16}
    paper: {model.size: paper, model.learning_rate: 0.0001}
  MViTv2:
    model: baselines.MViTv2
    cpu: {data.batch_size: 16}
    paper: {model.size: paper, model.learning_rate: 0.0001}
  AEGNN:
    model: baselines.AEGNN
    cpu: {data.batch_size: 16}
    paper: {model.size: paper, model.learning_rate: 0.005, model.weight_decay: 0.005}
  evMAP (Fourier):
    model: EvMap
    model.encoder: fourier
    model.max_events: 256
    paper: {model.max_events: null, model.chunk_ticks: 1, data.batch_size: 1, trainer.accumulate_grad_batches: 8}
  Eventformer (Fourier):
    model: baselines.Eventformer
    model.encoder: fourier
    paper: {model.size: paper, model.chunk_ticks: 1, data.batch_size: 1, trainer.accumulate_grad_batches: 8}
  Oracle:
    oracle: {}
    smoke: {oracle: {sequences: 2, futures: 2, every: 100}}
    cpu: {oracle: {sequences: 90, futures: 32, every: 16}}

published:
  Lee, Kamal and Mukhopadhyay (2024), Table 1:
    columns: [strength EOT, convergence EOT, million parameters, TFLOP a sequence]
    rows:
      SlowFast: [0.2453, 0.491, 53.0, 27.5]
      MViT: [null, 0.559, 36.4, 14.1]
      MViTv2: [0.1641, 0.562, 34.3, 12.9]
      AEGNN: [null, 0.390, 0.0298, 0.190]
      Eventformer: [0.0825, 0.074, 0.011, 0.0192]
      evMAP: [0.0796, 0.055, 0.013, 0.0216]
