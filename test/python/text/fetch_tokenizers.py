"""Downloads the real tokenizers that tests and benchmarks use into the folder given.

With --model it also makes a Hugging Face cache there, with the model that the guides use.
"""

import shutil
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download, snapshot_download

MODELS = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "roberta": "FacebookAI/roberta-base",
    "whisper": "openai/whisper-tiny",
    "bert": "google-bert/bert-base-uncased",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "t5": "google-t5/t5-small",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, model in MODELS.items():
    shutil.copyfile(hf_hub_download(model, "tokenizer.json"), folder / f"{name}.json")
if "--model" in sys.argv:
    patterns = ["*config.json", "tokenizer.json", "special_tokens_map.json", "model.safetensors"]
    snapshot_download(MODELS["smollm2"], cache_dir=folder / "hub", allow_patterns=patterns)
    for name in "whisper", "t5":
        hf_hub_download(MODELS[name], "tokenizer.json", cache_dir=folder / "hub")
