title: "ELMA's Table 2: baselines and ablations"
command: elma
columns: [minADE, minFDE, mAP, max mAP, topADE, jointADE, collisions, ASD, FSD, NLL, IS, AM]
notes:
  - The rows of ELMA (default) start a short chain at a learned proposal. The numbered rows and the ablations start at noise, as in the paper.
  - >-
    The number in a name counts Langevin steps, in training and in testing. The ablations (-a, -x, -S, -RNN) take
    the paper's 50 at the paper size, and 20 at the cpu size, where they are to be compared with ELMA-20.
  - Every model trains for the same time, so a longer chain means fewer optimiser steps.

defaults:
  data: crowd
  smoke:
    max_steps: 2
    data.batch_size: 4
    data.eval_windows: 4
    test: {data.eval_windows: 12}
    for_data:
      crowd: {data.train_scenes: 4, data.val_scenes: 1, data.test_scenes: 2}
  cpu:
    budget_s: 45
    data.eval_windows: 20
    test: {data.eval_windows: 600}
  paper:
    budget_s: 7200
    seeds: [0, 1, 2]
    data.eval_windows: 200
    test: {data.eval_windows: null}

rows:
  ELMA (default):
    model: Elma
    cpu: {seeds: [0, 1, 2]}
  ELMA (default), no graph: {like: ELMA (default), model.graph: false}
  MLP:
    model: baselines.MLP
    cpu: {seeds: [0, 1, 2]}
  cVAE:
    model: baselines.CVAE
    cpu: {seeds: [0, 1, 2]}
    paper: &published_backbone {model.width: 512, model.layers: 2, model.stride: 1, model.learning_rate: 0.0003}
  cGAN:
    model: baselines.CGAN
    cpu: {seeds: [0, 1, 2]}
    paper: *published_backbone
  ELMA-NE:
    model: baselines.ElmaNE
    paper: *published_backbone
  Next:
    model: baselines.Next
    paper: {model.size: paper, model.learning_rate: 0.0003}
  TITAN:
    model: baselines.TITAN
    paper: {model.size: paper, model.learning_rate: 0.0003}
  ELMA-20:
    model: Elma
    model.start: noise
    model.steps: 20
    cpu: {data.batch_size: 8}
    paper: {<<: *published_backbone, model.optimizer: rmsprop, model.learning_rate: 0.00008, data.batch_size: 8}
  ELMA-50: {like: ELMA-20, model.steps: 50}
  ELMA-a: {like: ELMA-20, model.links: a, paper: {model.steps: 50}}
  ELMA-x: {like: ELMA-20, model.links: x, paper: {model.steps: 50}}
  ELMA-S: {like: ELMA-20, model.links: none, paper: {model.steps: 50}}
  ELMA-RNN: {like: ELMA-20, model.graph: false, paper: {model.steps: 50}}

published:
  Li et al. (2022), Table 2, on ActEV/VIRAT:
    columns: &published_columns [IS, AM, max mAP, ASD, FSD, NLL, minADE, minFDE]
    rows:
      Next: [1.46, 1.31, 19.20, null, null, 7.16, 17.99, 37.24]
      ELMA-NE: [1.73, 1.24, 19.84, null, null, 6.89, 16.70, 36.16]
      cGAN: [2.08, 1.02, 20.71, 5.92, 7.49, 6.75, 15.57, 34.90]
      cVAE: [4.81, 0.94, 22.04, 21.64, 33.55, 6.22, 15.20, 33.98]
      ELMA-RNN: [6.27, 1.53, 19.19, 23.47, 38.38, 7.29, 18.82, 37.75]
      ELMA-S: [6.40, 1.13, 20.91, 27.80, 42.61, 6.94, 16.06, 36.42]
      ELMA-x: [7.39, 1.07, 22.47, 42.01, 51.22, 5.95, 14.91, 31.97]
      ELMA-a: [8.21, 0.95, 24.23, 36.60, 46.08, 6.28, 15.22, 32.44]
      ELMA-50: [9.45, 0.74, 26.62, 57.22, 64.75, 5.25, 14.19, 30.37]
  Li et al. (2022), Table 2, on TITAN:
    columns: *published_columns
    rows:
      Next: [1.74, 1.98, 32.62, null, null, 8.85, 13.39, 24.74]
      TITAN: [null, null, null, null, null, null, 11.32, 19.53]
      ELMA-NE: [2.07, 1.86, 33.25, null, null, 8.74, 11.17, 19.04]
      cGAN: [2.30, 1.71, 34.59, 4.48, 6.90, 8.59, 10.94, 18.29]
      cVAE: [4.78, 1.55, 39.81, 21.29, 31.75, 8.14, 10.85, 17.66]
      ELMA-RNN: [6.02, 2.06, 31.53, 37.91, 43.86, 9.06, 14.62, 26.57]
      ELMA-S: [6.36, 1.73, 33.03, 40.05, 49.14, 8.70, 11.07, 18.81]
      ELMA-x: [7.07, 1.40, 41.08, 55.95, 62.60, 8.82, 9.98, 17.49]
      ELMA-a: [7.40, 1.31, 41.90, 52.74, 60.91, 8.96, 10.05, 18.08]
      ELMA-50: [9.82, 0.91, 46.26, 65.27, 76.00, 7.04, 9.21, 16.53]
