extends: evmap-table1
title: "evMAP's Figure 16: error of interaction strength over time, at three strengths"
columns: [strength EOT]
figures:
  - {kind: strength, strengths: [1.5, 3, 4.5]}
