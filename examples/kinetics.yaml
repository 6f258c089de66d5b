# Action recognition: 16 frames of each video, every fourth, at 224 x 224. It needs FFmpeg.
# A batch has `video` float32 [rows, 16, 3, 224, 224] and `label`.
#   build/bin/stoker bench examples/kinetics.yaml dataset.path=FOLDER
dataset:
  type: videos
  path: kinetics/train
transforms:
  video:
    - clip: {frames: 16, stride: 4, start: random, pad: last}
    - random_resized_crop: {size: 224, scale: [0.3, 1.0]}
    - random_flip: {p: 0.5}
    - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
    - output: {dtype: float32, layout: chw}
batch_size: 8
shuffle: true
tail: drop
rank: auto

validation:
  dataset: {path: kinetics/val}
  shuffle: false
  tail: keep
  transforms:
    video:
      - clip: {frames: 16, stride: 4, start: center, pad: last}
      - resize: {size: 256}
      - center_crop: {size: 224}
      - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
      - output: {dtype: float32, layout: chw}
