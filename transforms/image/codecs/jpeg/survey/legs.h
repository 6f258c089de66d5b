/* The kernels in which a party of scouts walks a fixed number of hops. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_LEGS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_LEGS_H

#include "transforms/image/codecs/jpeg/survey/hops.h"

enum { MAX_SCOUTS = 32, LEG_HOPS = 48 };

typedef struct party {
    uint32_t bits[MAX_SCOUTS];
    uint32_t states[MAX_SCOUTS]; /* in the kernel's own terms; 0 is before an MCU */
    /* The low bytes of the last leg's hops. A scout that had to pause has a 0 for that. */
    uint8_t logs[MAX_SCOUTS][64];
} party;

typedef struct leg_kernel {
    int scouts; /* enough to keep the processor busy, since each must wait for its last lookup */
    void (*walk)(party *p, const hop_machine *machine, const uint8_t *data);
} leg_kernel;

extern const leg_kernel legs_avx2, legs_avx512;

#endif
