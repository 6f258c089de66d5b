dataset:
  type: mix
  weigh: tokens
  datasets:
    - {name: web, weight: 2, type: table, path: rows-*.parquet, fields: {text: {as: text}}}
    - {name: code, weight: 1, type: table, path: rows-*.jsonl, fields: {text: {as: text}}, stream: true}
transforms: {text: [tokenize: {tokenizer: tokenizer.json, eos: "<end>"}]}
pack: {length: 16}
job_lanes: 4
epoch_steps: 5
batch_size: 4
shuffle: true
seed: 7
workers: 0
