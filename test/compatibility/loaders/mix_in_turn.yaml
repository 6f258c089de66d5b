dataset:
  type: mix
  datasets:
    - {name: web, weight: 2, type: table, path: rows-0.tfrecord, fields: {text: {as: text}}}
    - {name: code, weight: 1, type: table, path: rows-1.csv, fields: {text: {as: text}}}
weights: off
batch_size: 4
shuffle: true
seed: 7
workers: 0
