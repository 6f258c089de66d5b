# DINO's views for self-supervised training: two large crops and eight small ones of each image,
# which is decoded once. Try it on any folder of images:
#   build/bin/stoker preview examples/multi_crop.yaml dataset.path=FOLDER --field local --out a.png
dataset:
  type: images
  path: imagenet/train
transforms:
  global_1:
    from: image
    steps:
      - random_resized_crop: {size: 224, scale: [0.4, 1], interpolation: bicubic}
      - random_flip
      - color_jitter: &jitter {brightness: 0.4, contrast: 0.4, saturation: 0.2, hue: 0.1, p: 0.8}
      - random_grayscale: {p: 0.2}
      - gaussian_blur: {kernel_size: 13, sigma: [0.1, 2]}
      - normalize: &imagenet {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
      - output: {dtype: float32, layout: chw}
  global_2:
    from: image
    steps:
      - random_resized_crop: {size: 224, scale: [0.4, 1], interpolation: bicubic}
      - random_flip
      - color_jitter: *jitter
      - random_grayscale: {p: 0.2}
      - gaussian_blur: {kernel_size: 13, sigma: [0.1, 2], p: 0.1}
      - solarize: {threshold: 128, p: 0.2}
      - normalize: *imagenet
      - output: {dtype: float32, layout: chw}
  local: # [batch, 8, 3, 96, 96]
    from: image
    count: 8
    steps:
      - random_resized_crop: {size: 96, scale: [0.05, 0.4], interpolation: bicubic}
      - random_flip
      - color_jitter: *jitter
      - random_grayscale: {p: 0.2}
      - gaussian_blur: {kernel_size: 13, sigma: [0.1, 2], p: 0.5}
      - normalize: *imagenet
      - output: {dtype: float32, layout: chw}
batch_size: 64
shuffle: true
tail: drop
rank: auto
