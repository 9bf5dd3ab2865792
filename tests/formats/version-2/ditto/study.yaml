seeds: 1
data: {name: synthetic, samples: 80, features: 5, classes: 3, test_samples: 20%, separation: 4}
partition: {name: iid, clients: 4, min_samples: 10, test: matched, test_share: 0.25, validation: 0}
model:
  name: layers
  layers:
  - {name: dense, units: 4}
train: {rounds: 2, cohort: all, epochs: 1, steps: 0, batch: all, lr: 0.2, lr_decay: 1, lr_inverse_decay: 0,
  momentum: 0, weight_decay: 0, weighting: samples, exclude: [], replicate: 0}
compare:
  method:
  - {name: ditto}
  - {name: apfl}
  - {name: pfedme}
loss: {name: cross-entropy}
method: {name: fedavg}
evaluate: {every: 1}
checkpoint: {keep: models, seconds: 30}
resolved:
  format_version: 2
  data: []
  keys: []
  settings:
  - {name: "", values: []}
  arms:
  - {name: ditto, paired_by: partition}
  - {name: apfl, paired_by: partition}
  - {name: pfedme, paired_by: partition}
  seeds: [0]
  runs: [b37d4b63bd5af8b3, 085afc07b26e448c, 83a911aa0b708ead]
