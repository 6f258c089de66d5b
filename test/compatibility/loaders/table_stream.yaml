dataset:
  type: table
  path: rows-*.csv
  fields: {number: {as: int}, text: {as: text}}
  where: {number: {min: 20}}
  stream: true
  shuffle_buffer: 5
lanes: 2
batch_size: 4
shuffle: true
seed: 7
workers: 0
