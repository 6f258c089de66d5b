dataset: {type: images, path: images}
bucket: {resolution: 12, multiple: 2, window: 16}
transforms: {image: [fit: bucket]}
batch_size: 4
shuffle: true
seed: 7
workers: 0
