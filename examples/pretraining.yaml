# Language-model pretraining: a mix of Megatron corpora, packed into rows of 2,048 tokens.
# A batch has `input`, `target` (-100 where there is nothing to predict), `segment_ids` and
# `positions`. For the held-out documents, add `part=validation`.
dataset:
  type: mix
  weigh: tokens
  datasets:
    - {type: tokens, path: data/web_text_document, documents: true, weight: 0.7}
    - {type: tokens, path: data/code_text_document, documents: true, weight: 0.2}
    - {type: tokens, path: data/books_text_document, documents: true, weight: 0.1}
split: {validation: 0.005}
pack: {length: 2048, method: best_fit}
batch_size: 8
shuffle: true
epoch_steps: 1000
rank: auto
validation: {shuffle: false}
