# Text-to-image training as SDXL does it, from a folder in which a.txt holds the caption of a.jpg.
# A batch has `image` [rows, 3, height, width] from -1 to 1, in one of the shapes of about 1024 x 1024
# pixels; `caption`; and `time_ids` [rows, 6], with each image's original size, crop and final size.
dataset:
  type: images
  path: data/train
  flat: true
  captions: txt
  exif: apply
  background: white
bucket: {resolution: 1024}   # add `leftovers: merge` to fill every batch
transforms:
  image:
    - fit: {size: bucket, crop: random, interpolation: lanczos}
    - normalize: {mean: 0.5, std: 0.5}
    - output: {dtype: float32, layout: chw}
  time_ids: {follow: image, as: framing}
  caption:
    - drop_text: {p: 0.1}   # for classifier-free guidance
batch_size: 4
shuffle: true
rank: auto
