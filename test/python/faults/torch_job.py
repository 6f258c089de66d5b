"""Sweeps the replacement for torch's DataLoader."""

import zlib

import torch
from python_sweep import note_result, sweep
from stoker.torch import DataLoader


class Pictures:
    def __len__(self):
        return 6

    def __getitem__(self, n):
        return {"image": torch.full((3, 64, 64), float(n)), "label": n, "name": str(n)}


def read_two_epochs():
    generator = torch.Generator().manual_seed(0)
    loader = DataLoader(Pictures(), 2, shuffle=True, num_workers=1, generator=generator)
    for step, batch in enumerate([*loader, *loader]):
        values = batch["image"].numpy().tobytes(), batch["label"].tolist(), batch["name"]
        note_result(step, zlib.crc32(repr(values).encode()))


torch.set_num_threads(1)
sweep(read_two_epochs)
