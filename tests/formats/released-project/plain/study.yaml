data: {name: synthetic, samples: 80, features: 5, classes: 3, test_samples: 20%, separation: 4}
partition: {name: iid, clients: 4, min_samples: 10, test: matched, test_share: 0.25, validation: 0}
model: {name: logistic, bias: true, weights: /tmp/stored-project/start.h5}
train: {rounds: 3, cohort: all, epochs: 1, steps: 0, batch: all, lr: 0.2, lr_decay: 1, lr_inverse_decay: 0,
  momentum: 0, weight_decay: 0, weighting: samples, exclude: [], replicate: 0}
loss: {name: cross-entropy}
method: {name: fedavg}
evaluate: {every: 1}
checkpoint: {keep: models, seconds: 30}
resolved:
  format_version: 1
  data: []
  keys: []
  settings:
  - {name: "", values: []}
  arms:
  - {name: fedavg, paired_by: partition}
  seeds: [0]
  runs: [91e1c00fe3c84f46]
