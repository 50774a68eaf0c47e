title: "JAAD: ELMA and the MLP on the whole test split"
command: elma
columns: [minADE, minFDE, mAP, topADE, jointADE]
notes:
  - Errors are of box centres, in pixels. minADE and minFDE are each agent's best of 20 futures.

defaults:
  data: jaad
  data.eval_windows: 100
  test: {data.eval_windows: null} # the whole split
  smoke: {max_steps: 2, data.eval_windows: 4, test: {data.eval_windows: 20}}
  cpu: {budget_s: 300}
  paper: {budget_s: 1800, seeds: [0, 1, 2]}

rows:
  ELMA: {model: Elma}
  MLP: {model: baselines.MLP}
