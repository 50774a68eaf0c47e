extends: elma-table2
title: "ELMA's Table 1: the length of the Langevin chain"
notes:
  - ELMA (default) starts a short chain at a learned proposal. The other rows start at noise, as in the paper.
  - The number in a name counts Langevin steps, in training and in testing.
  - Every model trains for the same time, so a longer chain means fewer optimiser steps.

rows:
  ELMA (default):
  ELMA-10: {like: ELMA-20, model.steps: 10}
  ELMA-20:
  ELMA-50:
  ELMA-100: {like: ELMA-20, model.steps: 100}

published:
  Li et al. (2022), Table 1, on ActEV/VIRAT:
    columns: &published_columns [IS, AM, max mAP, ASD, FSD, NLL, minADE, minFDE]
    rows:
      ELMA-10: [7.96, 0.87, 25.50, 29.64, 44.98, 6.14, 15.94, 32.73]
      ELMA-20: [8.83, 0.81, 25.92, 44.93, 52.59, 5.77, 14.80, 30.65]
      ELMA-50: [9.45, 0.74, 26.62, 57.22, 64.75, 5.25, 14.19, 30.37]
      ELMA-100: [9.49, 0.74, 27.41, 61.35, 66.90, 4.88, 13.94, 28.42]
  Li et al. (2022), Table 1, on TITAN:
    columns: *published_columns
    rows:
      ELMA-10: [7.75, 1.12, 43.14, 43.29, 54.22, 8.25, 9.40, 18.09]
      ELMA-20: [8.27, 0.98, 44.69, 52.40, 64.95, 7.76, 8.87, 17.47]
      ELMA-50: [9.82, 0.91, 46.26, 65.27, 76.00, 7.04, 9.21, 16.53]
      ELMA-100: [9.80, 0.88, 46.42, 70.71, 79.02, 7.01, 9.21, 16.48]
