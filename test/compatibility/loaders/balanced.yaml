dataset: {type: images, path: captioned, captions: {lines: random}}
transforms: {image: [center_crop: {size: 8}]}
weights: balanced
batch_size: 4
shuffle: true
seed: 7
workers: 0
