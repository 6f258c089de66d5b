# Speech recognition: clips of like length, at most 200 seconds to a batch, padding included.
# A batch has `audio` [rows, frames] and `text` [rows, bytes], each with its `_lengths`.
# The manifest is JSON Lines, as NeMo's are. If yours has no durations, remove that field and set
# `bucket: {by: audio, budget: 3200000}`: the frames are then measured once.
# If a row is a segment of a longer file, give `audio` its `offset` and `duration`, as whisper.yaml does.
dataset:
  type: table
  path: data/train.jsonl
  fields:
    audio: {from: audio_filepath, as: audio}
    text: {from: text, as: text}
    duration: {from: duration, as: float}
transforms:
  audio:
    - mono
    - resample: {rate: 16000}
collate:
  audio: {pad: {multiple: 160}}
bucket: {by: duration, budget: 200}
shuffle: true
rank: auto
