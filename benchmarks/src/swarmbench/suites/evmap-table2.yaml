extends: evmap-table1
title: "evMAP's Table 2: slower agents"
notes:
  - Each row is trained and tested at its own speed. Slow flocks align later, so each has its own baselines.

rows:
  speed 1: {like: evMAP}
  speed 0.5: {like: evMAP, data.speed: 0.5, cpu: {seeds: [0]}}
  speed 0.3: {like: evMAP, data.speed: 0.3, cpu: {seeds: [0]}}

published:
  Lee, Kamal and Mukhopadhyay (2024), Table 2:
    columns: [convergence EOT, events/ms]
    rows:
      speed 1: [0.055, 1506]
      speed 0.5: [0.12, 1458]
      speed 0.3: [0.15, 1289]
