extends: evmap-fig15
title: "evMAP's Figure 13: interaction that starts and stops"
columns: [balanced accuracy, onset delay ms, end delay ms, false alarms]
figures:
  - {kind: change}
notes:
  - Interaction starts at 150 ms and stops at 450 ms. An end delay of 150 ms means that the end was never seen.
  - As in the paper, the first two rows have never seen a change. The others trained on changes at random times.
  - Both models read short tracks, and answer from their memories alone.
  - In the paper both models see the start after about 15 ms, and only evMAP sees the end.

defaults:
  test: {data.switch: fixed}

rows:
  evMAP:
  Eventformer:
  evMAP, trained on changes: {like: evMAP, data.switch: random, cpu: {budget_s: 120}}
  Eventformer, trained on changes: {like: Eventformer, data.switch: random, cpu: {budget_s: 120}}
