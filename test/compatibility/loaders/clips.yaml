dataset: {type: arrays, fields: {video: frames.npy}}
transforms: {video: [clip: {frames: 3, stride: 2}]}
batch_size: 4
shuffle: true
seed: 7
workers: 0
