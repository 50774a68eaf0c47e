# Continues the run of evmap-shipped.yaml, to teach it what only looks like a NetLogo flock.
trainer:
  max_epochs: 44
data:
  lookalikes: 0.13
