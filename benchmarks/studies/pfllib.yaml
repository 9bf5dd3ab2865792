# The Fashion-MNIST column of PFLlib's leaderboard, on the partition that PFLlib's generator draws.
# PFLlib trains for 2,000 rounds; these arms stop once they are about level.
# docs/published.md says how to import the partition.
name: PFLlib's setting
seeds: 3
data: {name: file, path: ../../data/pfllib-fashion-mnist.h5}
partition: natural
model: cnn
train: {epochs: 1, batch: 10, lr: 0.005}
evaluate: {every: 10}
checkpoint: {keep: last}
compare:
  arms:
    - {label: fedavg, method: fedavg, train.rounds: 400}
    - {label: fedper, method: fedper, train.rounds: 300}
