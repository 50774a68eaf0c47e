extends: evmap-table1
title: "evMAP's Table 3: noisy events"
notes:
  - Table 1's evMAP, which trained on clean events, is tested with uniformly random ones added.

rows:
  clean: {like: evMAP}
  10% noise: {like: evMAP, test: {data.noise: 0.1}, cpu: {seeds: [0]}}
  20% noise: {like: evMAP, test: {data.noise: 0.2}, cpu: {seeds: [0]}}

published:
  Lee, Kamal and Mukhopadhyay (2024), Table 3:
    columns: [convergence EOT, events/ms]
    rows:
      clean: [0.055, 1506]
      10% noise: [0.083, 1657]
      20% noise: [0.14, 1807]
