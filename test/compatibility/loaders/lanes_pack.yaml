dataset: {type: tokens, path: "stories-*.bin", dtype: uint16, documents: true, eos: 0}
pack: {length: 16, window: 24, too_long: cut, cu_seqlens: true, origins: true}
job_lanes: 16
batch_size: 2
shuffle: true
seed: 7
workers: 0
