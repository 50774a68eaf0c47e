extends: evmap-table1
title: "evMAP's Figure 12: error of convergence time, by strength and over time"
columns: [convergence EOT]
figures:
  - {kind: convergence, strengths: [3]}
