dataset: {type: images, path: images}
transforms: {image: [random_resized_crop: {size: {by_epoch: {0: 6, 1: 8, 2: 10}}}]}
epoch_steps: 2
batch_size: 4
shuffle: true
seed: 7
workers: 0
