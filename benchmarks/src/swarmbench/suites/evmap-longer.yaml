extends: evmap-table1
title: "The headline models of evMAP's Table 1, trained longer"
notes:
  - Tracing the events of the first epoch takes most of Table 1's minute, before the memory models have learned strength.

rows:
  evMAP: {like: evMAP, cpu: {budget_s: 150, seeds: [0]}}
  Eventformer: {like: Eventformer, cpu: {budget_s: 150, seeds: [0]}}
  SlowFast: {like: SlowFast, cpu: {budget_s: 150, seeds: [0]}}
