dataset: {type: table, path: rows-*.parquet, where: {number: {min: 5, max: 33}}}
batch_size: 4
shuffle: true
seed: 7
workers: 2
