# Next-character prediction with FedAvg, as in Reddi et al. (2021), at the rate of FLUTE's rerun.
# docs/published.md says how to import the plays.
name: Shakespeare with an LSTM
seeds: 2
data: {name: file, path: ../../data/shakespeare.h5}
partition: natural
model: lstm
train: {rounds: 1200, cohort: 10, epochs: 1, batch: 4, lr: 0.8}
evaluate: {every: 200}
checkpoint: {keep: last}
