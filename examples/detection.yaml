# torchvision's SSD recipe for COCO, at 640 pixels. Try it on any COCO file:
#   build/bin/stoker preview examples/detection.yaml dataset.path=FILE.json --out sheet.png
# For YOLO's layout, the dataset is {type: yolo, path: data.yaml, exif: apply}.
dataset:
  type: coco
  path: coco/annotations/instances_train2017.json
  crowd: drop
transforms:
  image:  # the boxes follow, and one that is cropped away leaves with its label
    - photometric_distort
    - zoom_out: {fill: [123, 117, 104]}
    - iou_crop
    - random_flip: {p: 0.5}
    - resize: {size: [640, 640]}
    - output: {dtype: float32, layout: chw}
  boxes: {min_size: 1}  # torchvision's detectors refuse a box without area
batch_size: 16
shuffle: true
tail: drop
rank: auto

validation:
  dataset: {path: coco/annotations/instances_val2017.json}
  transforms:  # each image at its own size, which is what COCO's scores need
    image: [output: {dtype: float32, layout: chw}]
  collate: {image: pad}
  batch_size: 1
  shuffle: false
  tail: keep
