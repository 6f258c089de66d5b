"""One rank of a validation loop under Accelerate. The arguments are configs."""

import json
import sys

import stoker
import torch
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)
results = []
for config in sys.argv[1:]:
    with stoker.Loader(config, framework="torch", rank="auto") as loader:
        numbers, texts = [], []
        for batch in accelerator.prepare(loader):
            lines, batch["text"] = batch["text"], []  # so that only tensors are left
            gathered, loss = accelerator.gather_for_metrics((batch, torch.ones(())))
            assert loss.tolist() == [1] * accelerator.num_processes
            numbers += gathered["n"].tolist()
            texts += accelerator.gather_for_metrics(lines)
        results.append([numbers, texts])
if accelerator.is_main_process:
    print(json.dumps(results))
accelerator.end_training()
