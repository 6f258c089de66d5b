dataset:
  type: table
  path: rows-*.arrow
  fields: {number: {as: int}, text: {as: text}}
transforms: {text: [tokenize: {tokenizer: tokenizer.json, eos: "<end>"}]}
bucket: {budget: 40}
job_lanes: 3
batch_size: 4
shuffle: true
seed: 7
workers: 0
