/* Decodes several runs of MCUs at once, where it is known at which bits they begin. Needs AVX2.
 *
 * One run alone keeps the processor waiting: for each lookup, and after the wrongly predicted
 * branch at each block's end. So here the runs take turns, as strands, and branch only at a run's
 * end and at the rare long codes. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_BRAID_BRAID_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_BRAID_BRAID_H

#include "transforms/image/codecs/jpeg/pixels/idct.h"
#include "transforms/image/codecs/jpeg/scan.h"

enum {
    MAX_STRANDS = 16,
    /* A strand's state is the number of its next coefficient, counted through all its blocks. Runs
     * are placed so that they end here, */
    STRAND_DONE = BATCH_BLOCKS * BLOCK_VALUES,
    STRAND_IDLE /* and a strand without one stays here. */
};

typedef struct strand_state {
    _Alignas(8) uint32_t lookup; /* where it starts, in entries from the start of the scan */
    uint8_t shift;               /* from the next bits to an index in it */
    uint8_t room;                /* how many coefficients the block has left */
    uint16_t index;              /* of the coefficient before, in the strand's blocks */
} strand_state;

typedef struct braid {
    const struct braid_kernel *kernel;
    const jpeg_scan *scan;
    uint32_t block_tables[32]; /* where each block's are, in bytes from the start of the scan */
    uint32_t bits[MAX_STRANDS], states[MAX_STRANDS];
    strand_state facts[STRAND_DONE + END_OF_BLOCK]; /* of each state that a token can lead to */
    /* The spare one, and each strand's last, take what belongs nowhere. */
    dct_block spare, blocks[MAX_STRANDS][BATCH_BLOCKS + 1];
} braid;

typedef struct braid_kernel {
    int strands;
    /* Returns a strand that is done, or else may stand before a code that is in no lookup. */
    int (*run_until_stuck)(braid *b);
} braid_kernel;

extern const braid_kernel braid_avx2, braid_avx512;

/* All strands start idle. */
void braid_init(braid *b, const braid_kernel *kernel, const jpeg_scan *scan);

/* Gives an idle strand `count` MCUs: at most BATCH_BLOCKS, all in one restart interval. */
void braid_start(braid *b, int strand, const scan_cursor *cursor, int64_t count);

/* Works until a strand is done, and returns it; or -1 on meeting damaged data. */
int braid_run(braid *b);

/* Makes that strand idle, moves on the cursor that it was started with, and returns the blocks. The
 * caller leaves them all zeros. NULL if the data was damaged. */
dct_block *braid_finish(braid *b, int strand, scan_cursor *cursor, int64_t count);

#endif
