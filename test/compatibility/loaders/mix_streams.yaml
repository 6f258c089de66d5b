dataset:
  type: mix
  datasets:
    - {name: tar, weight: 1, type: tar, path: shard-*.tar.zst, fields: {text: txt}}
    - {name: parquet, weight: 1, type: table, path: rows-*.parquet, fields: {text: {as: text}}, stream: true}
    - {name: arrow, weight: 1, type: table, path: rows-*.arrow, fields: {text: {as: text}}, stream: true}
    - {name: tfrecord, weight: 1, type: table, path: rows-*.tfrecord, fields: {text: {as: text}}, stream: true}
    - {name: indexed, weight: 2, type: table, path: rows-*.csv, fields: {text: {as: text}}}
  schedule: [{at: 60, weights: {tar: 4}}]
job_lanes: 2
epoch_steps: 5
batch_size: 12
shuffle: true
seed: 7
workers: 2
