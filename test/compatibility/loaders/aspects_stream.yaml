dataset: {type: tar, path: "shard-*.tar", fields: {image: bmp, text: txt}, stream: true}
bucket: {shapes: [[8, 8], [8, 10], [8, 12]], leftovers: merge}
transforms: {image: [fit: bucket]}
epoch_steps: 5
batch_size: 4
shuffle: true
seed: 7
workers: 0
