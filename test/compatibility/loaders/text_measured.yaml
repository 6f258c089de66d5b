dataset:
  type: table
  path: rows-*.jsonl
  fields: {text: {as: text}}
transforms: {text: [tokenize: {tokenizer: tokenizer.json, eos: "<end>"}]}
pack: {length: 32, window: 10}
batch_size: 4
shuffle: true
seed: 7
workers: 0
