dataset: {type: tar, path: "shard-*.tar", fields: {text: txt}}
job_lanes: 3
shuffle_window: 3
batch_size: 4
shuffle: true
seed: 7
workers: 0
