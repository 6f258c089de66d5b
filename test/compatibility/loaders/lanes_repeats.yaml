dataset: {type: tokens, path: "tokens-{0..1}.bin", seq_len: 4, dtype: uint16}
job_lanes: 4
subset: {start: 3, step: 2}
repeats: 2
rank: 1
world_size: 2
batch_size: 4
shuffle: true
seed: 7
workers: 0
