seeds: 1
data: {name: synthetic, samples: 80, features: 5, classes: 3, test_samples: 20%, separation: 4}
partition: {name: iid, clients: 4, min_samples: 10, test: matched, test_share: 0.25, validation: 0}
model:
  name: layers
  layers:
  - {name: dense, units: 4}
train: {rounds: 2, cohort: all, epochs: 1, steps: 0, batch: all, lr: 0.2, lr_decay: 1, lr_inverse_decay: 0,
  momentum: 0, weight_decay: 0, weighting: samples, exclude: [], replicate: 0}
forget:
  client: [0]
  class: []
  samples: []
  share: 1
  round: all
  audited: true
  shadow: 0
compare:
  unlearn:
  - {name: reset}
  - {name: random-reset}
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
  - {name: reset, paired_by: partition}
  - {name: random-reset, paired_by: partition}
  seeds: [0]
  runs: [1675c8f6d9e712a8, cbf014b832d9405a]
