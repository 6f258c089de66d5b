"""A replacement for torch's DataLoader, on stoker's engine. docs/reference/pytorch.md is the manual."""

from stoker.torch._install import install, uninstall
from stoker.torch._loader import DataLoader
from stoker.torch._pack import register_reducer

__all__ = ["DataLoader", "install", "register_reducer", "uninstall"]
