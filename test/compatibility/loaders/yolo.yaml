dataset: {type: yolo, path: objects/images, names: [a, b, c]}
transforms: {image: [mosaic: {size: 16}]}
batch_size: 4
shuffle: true
seed: 7
workers: 0
