dataset: {type: table, path: rows-*.tfrecord, where: {number: {max: 22}}}
batch_size: 4
shuffle: true
seed: 7
workers: 0
