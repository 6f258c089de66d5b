dataset: {type: table, path: rows-*.arrow, where: {text: {not: [the, sat]}}}
split: {validation: 0.5}
batch_size: 4
shuffle: true
seed: 7
workers: 0
