"""States that are resumed with other options, or that take more than one plain run to write.

Each name begins with that of a config in loaders/. Add entries freely; a frozen one is checked from
its record, which holds the state and the options.
"""

import ctypes

from kept_loaders import AFTER, BEFORE, dump


def after(*runs):
    """The state after some runs with these options, each of which resumes the one before."""

    def save(stoker, config):
        state, resuming = config.with_suffix(".state"), []
        for options in runs:
            dump(stoker, config, BEFORE, *options, *resuming, "--save-state", state)
            resuming = ["--resume", state]
        return state.read_text()

    return save


def of_all_ranks(count):
    def save(stoker, config):
        states = [after(ranks(rank, count))(stoker, config) for rank in range(count)]
        return f"[{', '.join(states)}]"

    return save


def resized(*sizes):
    """The state after a batch at each of these sizes, which the command cannot set."""

    def save(stoker, config):
        library = ctypes.CDLL(stoker[-1].parents[1] / "lib/libstoker.so")
        settings, loader, batch = (ctypes.c_void_p() for _ in range(3))
        state = config.with_suffix(".state")

        def call(name, *arguments):
            assert getattr(library, name)(*arguments, None) == 0, name

        call("stoker_config_load", ctypes.byref(settings), bytes(config))
        call("stoker_config_set", settings, b"cache_dir", b"off")
        call("stoker_open", ctypes.byref(loader), settings)
        for size in sizes:
            call("stoker_set_batch_size", loader, ctypes.c_int64(size))
            call("stoker_next", loader, ctypes.byref(batch))
            library.stoker_batch_release(batch)
        call("stoker_state_save_file", loader, bytes(state))
        library.stoker_close(loader)
        library.stoker_config_free(settings)
        return state.read_text()

    return save


def ranks(rank, count):
    return [f"rank={rank}", f"world_size={count}"]


def swapped(number, **keys):
    """Another source in the place of one of a mix's."""
    return [f"dataset.datasets.{number}.{key}={value}" for key, value in keys.items()]


SAME = []
OTHER_TOKENS = swapped(1, name="more", path="documents.bin", weight=5)
OTHER_DOCUMENTS = swapped(1, name="more", path="stories-1.bin", weight=5)
OTHER_TEXT = swapped(1, name="more", path="rows-*.csv", weight=5)

# How the state is saved, and the options with which it is resumed.
RESUMES = {
    "arrays.on_3_ranks": (after(SAME), [*ranks(1, 3), "batch_size=3"]),
    "arrays.from_the_end": (after(ranks(0, 2)), SAME),
    "arrays.resized": (resized(4, 7, 3), SAME),
    "blocks.on_3_ranks": (after(SAME), ranks(2, 3)),
    "bucket.on_2_ranks": (after(SAME), ranks(1, 2)),
    "pack_best_fit.on_2_ranks": (after(SAME), [*ranks(1, 2), "batch_size=3"]),
    "pack_split.resized": (resized(4, 1, 3), SAME),
    "tar_stream.resized": (resized(4, 3), SAME),
    "aspects.on_2_ranks": (after(SAME), ranks(1, 2)),
    "lanes.on_3_ranks": (after(SAME), [*ranks(1, 3), "job_lanes=auto", "shuffle_window=auto"]),
    "lanes_pack.on_3_ranks": (after(SAME), ranks(2, 3)),
    "parquet.on_5_ranks": (after(SAME), ranks(3, 5)),
    "parquet.from_a_full_shuffle": (after(["job_lanes=off"]), SAME),
    "stream_lanes.on_3_ranks": (after(SAME), [*ranks(2, 3), "batch_size=3"]),
    "stream_lanes.from_all_ranks": (of_all_ranks(2), [*ranks(0, 1), "job_lanes=auto"]),
    "stream_lanes_once.resized": (resized(4, 7), SAME),
    "text_lanes.on_3_ranks": (after(SAME), ranks(2, 3)),
    "text_lanes.from_all_ranks": (of_all_ranks(2), ranks(0, 1)),
    "mix_named.changed": (after(SAME), [*OTHER_TOKENS, *ranks(1, 2)]),
    "mix_named.after_a_change": (after(SAME, OTHER_TOKENS), OTHER_TOKENS),
    "mix_named.changed_back": (after(SAME, OTHER_TOKENS), SAME),
    "mix_pack.changed": (after(SAME), OTHER_DOCUMENTS),
    "mix_pack.after_a_change": (after(SAME, OTHER_DOCUMENTS), [*OTHER_DOCUMENTS, *ranks(1, 2)]),
    "mix_lanes.after_a_change": (after(SAME, OTHER_TEXT), [*OTHER_TEXT, *ranks(1, 2)]),
    "mix_streams.on_2_ranks": (after(SAME), ranks(1, 2)),
    "mix_text.changed_back": (after(SAME, OTHER_TEXT), ranks(1, 2)),
}


def record(stoker, config, name):
    save, options = RESUMES[name]
    state = config.with_suffix(".state")
    state.write_text(save(stoker, config))
    batches = dump(stoker, config, AFTER, *options, "--resume", state)
    return {"state": state.read_text(), "options": options, "batches": batches}
