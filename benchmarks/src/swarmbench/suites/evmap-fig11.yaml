extends: evmap-table1
title: "evMAP's Figure 11: error of interaction strength, by strength and over time"
columns: [strength EOT]
figures:
  - {kind: strength, strengths: [3]}
