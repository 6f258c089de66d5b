"""A replacement for torch.utils.data.DataLoader: see docs/reference/pytorch.md."""

from stoker.torch._install import install, uninstall
from stoker.torch._loader import DataLoader
from stoker.torch._pack import register_reducer
from stoker.torch.stateful import StatefulDataLoader

__all__ = ["DataLoader", "StatefulDataLoader", "install", "register_reducer", "uninstall"]
