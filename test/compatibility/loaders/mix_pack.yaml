dataset:
  type: mix
  weigh: tokens
  datasets:
    - {name: web, weight: 2, type: tokens, path: documents.bin, documents: true}
    - {name: code, weight: 1, type: tokens, path: stories-0.bin, dtype: uint16, documents: true, eos: 0}
pack: {length: 16, window: 20}
batch_size: 4
shuffle: true
seed: 7
workers: 0
