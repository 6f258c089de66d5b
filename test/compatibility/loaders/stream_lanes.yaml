dataset: {type: tar, path: "shard-*.tar", fields: {text: txt}, stream: true, shuffle_buffer: 48}
job_lanes: 4
epoch_steps: 5
rank: 1
world_size: 2
batch_size: 4
shuffle: true
seed: 7
workers: 0
