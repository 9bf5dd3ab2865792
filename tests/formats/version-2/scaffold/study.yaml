seeds: 2
data: {name: synthetic, samples: 80, features: 5, classes: 3, test_samples: 20%, separation: 4}
partition: {name: iid, clients: 4, min_samples: 10, test: matched, test_share: 0.25, validation: 0}
model:
  name: layers
  layers:
  - {name: dense, units: 4}
train: {rounds: 2, cohort: all, epochs: 1, steps: 0, batch: all, lr: 0.2, lr_decay: 1, lr_inverse_decay: 0,
  momentum: 0, weight_decay: 0, weighting: samples, exclude: [], replicate: 0}
method: {name: scaffold}
checkpoint: {keep: all, seconds: 30}
loss: {name: cross-entropy}
evaluate: {every: 1}
resolved:
  format_version: 2
  data: []
  keys: []
  settings:
  - {name: "", values: []}
  arms:
  - {name: scaffold, paired_by: partition}
  seeds: [0, 1]
  runs: [de76bc01ca44a91f, 6c8500b4fbf4cf02]
