/* Scouts pass over neighbouring stretches of a scan at once, and mark where blocks begin. Needs
 * AVX2.
 *
 * Each but the first starts at some bit as if an MCU began there. It reads nonsense for a while,
 * and then nearly always falls into step with the true codes. If one of its marks for an MCU is
 * known to be true, so are all that follow. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_SCOUTS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_SCOUTS_H

#include "transforms/image/codecs/jpeg/survey/legs.h"

enum { MAX_MARKS = 1500 };

typedef struct trail {
    int64_t first; /* the marks before this one may lie before a blind hop */
    int64_t count;
    uint32_t marks[MAX_MARKS]; /* the bits at which its blocks begin, in the order of an MCU's */
} trail;

typedef struct scouts {
    const leg_kernel *legs;
    hop_machine machine;
    uint64_t set_bits[256]; /* the numbers of a byte's set bits, a byte each */
    trail trails[MAX_SCOUTS];
} scouts;

/* The scan must have no restart markers. */
void scouts_init(scouts *s, const leg_kernel *legs, const jpeg_scan *scan);

/* Makes new trails, each over `length` bits, or less if it fills up, the data ends, or its scout
 * is among the slowest. */
void scouts_run(scouts *s, const jpeg_scan *scan, uint64_t start, uint64_t length);

#endif
