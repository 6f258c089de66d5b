dataset: {type: coco, path: coco.json, root: ., empty: drop}
transforms: {image: [letterbox: 16]}
batch_size: 4
shuffle: true
seed: 7
workers: 0
