dataset: {type: arrays, fields: {x: x.npy, y: y.npy}}
split: {folds: 3, fold: 1}
part: validation
validation: {batch_size: 3, tail: pad, job_lanes: 2}
repeats: 2
epoch_steps: 100
rank: 1
world_size: 2
batch_size: 4
shuffle: true
seed: 7
workers: 0
