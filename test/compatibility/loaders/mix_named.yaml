dataset:
  type: mix
  datasets:
    - {name: web, weight: 3, type: tokens, path: tokens-0.bin, seq_len: 8, dtype: uint16}
    - {name: code, weight: 1, type: tokens, path: tokens-1.bin, seq_len: 8, dtype: uint16}
  schedule: [{at: 18, weights: {web: 0.5}}]
epoch_steps: 5
batch_size: 4
shuffle: true
seed: 7
workers: 0
