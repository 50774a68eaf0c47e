title: "ETH/UCY: five folds, each leaving one scene out"
command: elma
columns: [minADE, minFDE, topADE, jointADE, collisions]
notes:
  - Errors are in metres. minADE and minFDE are each agent's best of 20 futures.
  - The mean of folds counts each fold once, whatever its size.
folds:
  data.fold: [eth, hotel, univ, zara1, zara2]

defaults:
  data: ethucy
  data.eval_windows: 100
  test: {data.eval_windows: null} # the whole split
  smoke: {max_steps: 2, data.eval_windows: 4, test: {data.eval_windows: 20}}
  cpu: {budget_s: 150}
  paper: {budget_s: 1800, seeds: [0, 1, 2]}

rows:
  ELMA: {model: Elma, data.batch_size: 16}
  MLP: {model: baselines.MLP}
