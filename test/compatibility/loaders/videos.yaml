# The files are not decoded, since a build may have no FFmpeg.
dataset: {type: videos, path: videos}
transforms: {video: {keep: false}}
batch_size: 4
shuffle: true
seed: 7
workers: 0
