dataset:
  type: mix
  datasets:
    - {name: web, weight: 2, type: table, path: rows-*.parquet, fields: {text: {as: text}}}
    - {name: code, weight: 1, type: table, path: rows-*.jsonl, fields: {text: {as: text}}}
job_lanes: 4
batch_size: 4
shuffle: true
seed: 7
workers: 0
