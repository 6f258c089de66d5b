/* Finds where MCUs begin, in a scan that has neither restart markers nor a seek table for them. It
 * is several times as fast as entropy_skip, and lets a braid decode the rows. Needs AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_SURVEY_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_SURVEY_H

#include "transforms/image/codecs/jpeg/pixels/idct.h"
#include "transforms/image/codecs/jpeg/seek_table.h"
#include "transforms/image/codecs/jpeg/survey/scouts.h"

typedef struct survey {
    const jpeg_scan *scan;
    const seek_table *table;
    int64_t goal;   /* the last MCU that will be asked for */
    int trail;      /* the first that is not used up */
    int64_t mark;   /* the first in it that is not passed, which is an MCU's */
    uint64_t reach; /* the bit up to which scouts were sent, whatever they found */
    scouts scouts;
} survey;

/* False, with nothing done, unless a survey is possible and pays from `from` to the MCU `goal`. */
bool survey_begin(survey *s, const leg_kernel *legs, const jpeg_scan *scan, const seek_table *table,
                  const scan_cursor *from, int64_t goal);

/* Moves the cursor on to `mcu`, and fills the seek table on the way. It stops before damage. */
void survey_towards(survey *s, scan_cursor *cursor, int64_t mcu);

/* As entropy_decode, except that each MCU's first `flat_blocks` may get only their DCs. */
bool survey_decode(survey *s, scan_cursor *cursor, int64_t count, int flat_blocks,
                   dct_block *blocks);

#endif
