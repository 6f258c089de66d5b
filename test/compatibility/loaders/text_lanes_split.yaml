dataset:
  type: table
  path: rows-*.jsonl.zst
  fields: {text: {as: text}}
  stream: true
transforms: {text: [tokenize: {tokenizer: tokenizer.json, eos: "<end>"}]}
pack: {length: 16, method: split}
batch_size: 4
shuffle: true
seed: 7
workers: 0
