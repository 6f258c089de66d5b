"""A few kills of `make soak-kills`, and proof that it can fail."""

import kills


class Numbers:
    def __len__(self):
        return 100

    def __getitem__(self, n):
        return sum(range(20_000)) + n


class Counting(Numbers):
    """Breaks the rule that a sample is a function of its position, which only a death shows."""

    calls = 0

    def __getitem__(self, n):
        self.calls += 1
        return super().__getitem__(self.calls)


def soak(dataset):
    config = {"dataset": dataset, "start": "fork", "workers": 1}
    return kills.soak_config(config, 3, seed=1)


def test_kills_land_and_change_no_batch():
    counts = soak(Numbers())
    assert counts["landed"] >= 3 and counts["batches"] > 0 and counts["wrong"] == 0


def test_a_batch_that_a_kill_has_changed_is_noticed():
    assert soak(Counting())["wrong"] > 0
