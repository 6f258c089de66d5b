import os
import shutil
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))
import parquet_by_hand as hand

DELTAS = bytes([128, 1, 4, 3, 2, 0, 1, 0, 0, 0, 2, 0, 0, 0])  # 1, 1, 2
SAME = bytes([128, 1, 4, 3, 0, 0, 0, 0, 0, 0])  # 0, 0, 0


def encoded(kind, encoding, body, *before):
    return hand.file_of([hand.leaf(kind)], [*before, hand.data_page(body, 3, encoding=encoding)], 3)


SEEDS = [
    hand.rows_over_pages(1),
    hand.rows_over_pages(2, [b"ab"] * 7, hand.BYTES),
    encoded(hand.INT64, hand.DELTAS, DELTAS),
    encoded(hand.BYTES, hand.DELTA_LENGTHS, DELTAS + b"abcd"),
    encoded(hand.BYTES, hand.DELTA_TEXTS, SAME + DELTAS + b"abcd"),
    encoded(hand.DOUBLE, hand.STREAM_SPLIT, bytes(24)),
    encoded(hand.BYTES, hand.DICTIONARY, bytes([1, 3, 5]), hand.dictionary_page([b"a", b"bc"])),
    hand.file_of(
        [hand.leaf()], [hand.data_page(bytes(4), 1, checksum=0)] * 2, 2, first_rows=[0, 1]
    ),
]

for number, seed in enumerate(SEEDS):
    Path(sys.argv[1], str(number)).write_bytes(seed)
for file in Path(os.environ.get("STOKER_TEST_DATA", "../shared/data")).glob("parquet/*.parquet"):
    if file.stat().st_size < 8192:
        shutil.copyfile(file, Path(sys.argv[1], file.name))
