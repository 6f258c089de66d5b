dataset:
  type: table
  path: rows-*.parquet
  fields: {text: {as: text}}
transforms: {text: [tokenize: {tokenizer: tokenizer.json, eos: "<end>"}]}
pack: {length: 16}
epoch_steps: 5
rank: 1
world_size: 2
batch_size: 4
shuffle: true
seed: 7
workers: 0
