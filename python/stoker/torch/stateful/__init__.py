"""torchdata's StatefulDataLoader on stoker's workers: see docs/reference/stateful.md.

Its states have the keys of torchdata's. Those that stoker adds begin with "_stoker".
"""

from stoker.torch._dataset_states import Stateful
from stoker.torch.stateful._loader import StatefulDataLoader
from stoker.torch.stateful._samplers import BatchSampler, RandomSampler, StatefulDistributedSampler

__all__ = [
    "BatchSampler",
    "RandomSampler",
    "Stateful",
    "StatefulDataLoader",
    "StatefulDistributedSampler",
]
