seeds: 2
data: {name: synthetic, samples: 80, features: 5, classes: 3, test_samples: 20%, separation: 4}
partition: {name: iid, clients: 4, min_samples: 10, test: matched, test_share: 0.25, validation: 0}
model:
  name: layers
  layers:
  - {name: dense, units: 4}
train: {rounds: 2, cohort: all, epochs: 1, steps: 0, batch: all, lr: 0.2, lr_decay: 1, lr_inverse_decay: 0,
  momentum: 0, weight_decay: 0, weighting: samples, exclude: [], replicate: 0}
attack: {name: noise, strength: 1, attackers: 1, client: [], lambda: 0, private_copy: false, ignore_reply: false}
mechanism: {name: payments, penalty: 0, redistribute: true, schedule: constant, curvature: 1}
aggregate: {name: median}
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
  - {name: fedavg, paired_by: partition}
  seeds: [0, 1]
  runs: [0af8c151694333cb, f6d5ab8af3bb5bf3]
