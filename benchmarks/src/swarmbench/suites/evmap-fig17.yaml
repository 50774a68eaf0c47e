extends: evmap-table1
title: "evMAP's Figure 17: error of convergence time over time, at three strengths"
columns: [convergence EOT]
figures:
  - {kind: convergence, strengths: [1.5, 3, 4.5]}
