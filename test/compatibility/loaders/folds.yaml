dataset: {type: arrays, fields: {x: x.npy, y: y.npy}}
split: {folds: 4, fold: 2, seed: 3}
batch_size: 4
shuffle: true
seed: 7
workers: 0
