dataset:
  type: table
  path: rows-*.jsonl.zst
  fields: {number: {as: int}, text: {as: text}}
  where: {number: [1, 2, 3, 5, 8, 13, 21, 34, 40, 41, 42, 43, 44, 45]}
batch_size: 4
shuffle: true
seed: 7
workers: 0
