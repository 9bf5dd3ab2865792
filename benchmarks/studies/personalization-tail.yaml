# In this setting of personalization.yaml, Ditto raises the mean and lowers the tail. Since it was
# picked from many comparisons, it is tested again here on other seeds, at the rate that was tuned.
name: Ditto's mean and tail on CIFAR-10, on fresh seeds
seeds: 10
data: {name: cifar10, scale: standard}
partition: {name: dirichlet, clients: 20, alpha: 1}
model: lenet
train: {rounds: 50, cohort: 4, epochs: 2, batch: 64, weighting: uniform, lr: 0.1}
evaluate: {every: 10}
checkpoint: {keep: last}
compare:
  method: [fedavg, ditto]
