dataset:
  type: table
  path: rows-*.jsonl
  fields: {number: {as: int}, text: {as: text}}
  where: {number: {min: 10, max: 36}}
  stream: true
job_lanes: 4
batch_size: 4
shuffle: true
seed: 7
workers: 0
