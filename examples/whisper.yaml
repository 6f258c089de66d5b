# Fine-tuning Whisper. A batch has `input_features` [16, 80, 3000] and `labels` [16, tokens], each
# with its `_lengths`. The manifest is JSON Lines, as NeMo's are, and a row may be a segment of a
# long recording. For large-v3, set `mels: 128` in both places, and name its tokenizer.
dataset:
  type: table
  path: data/train.jsonl
  where: {duration: {max: 27}}  # at the slowest speed, a longer one would lose words of its transcript
  fields:
    input_features: {from: audio_filepath, as: audio, offset: offset, duration: duration}
    labels: {from: text, as: text}
transforms:
  input_features:
    - mono
    - resample: 16000
    - speed: [0.9, 1.0, 1.1]
    - fixed_length: {seconds: 30, lengths: true}
    - log_mel: {preset: whisper, mels: 80}
    - spec_augment: {time_masks: 2, time_share: 0.05}
  labels:
    # The model itself puts <|startoftranscript|> before these.
    - tokenize:
        tokenizer: openai/whisper-tiny
        special_tokens: false
        prefix: "<|en|><|transcribe|><|notimestamps|>"
        eos: "<|endoftext|>"
        max_length: 448
collate:
  labels: {pad: {value: -100}}
batch_size: 16
shuffle: true
rank: auto
validation:
  dataset: {path: data/validation.jsonl, where: {duration: {max: 30}}}
  transforms:
    input_features: [mono, resample: 16000, fixed_length: {seconds: 30, lengths: true}, log_mel: {mels: 80}]
  shuffle: false
