dataset: {type: tokens, path: documents.bin, documents: true}
bucket: {budget: 40}
job_lanes: 4
epoch_steps: 4
rank: 1
world_size: 2
batch_size: 4
shuffle: true
seed: 7
workers: 0
