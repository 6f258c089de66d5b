/* A machine that passes over a scan's blocks, several codes to a lookup and without a branch. It
 * works out no value, and only tells where blocks begin. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_HOPS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_SURVEY_HOPS_H

#include "transforms/image/codecs/jpeg/scan.h"

/* The low byte has the number of bits to pass and these flags. The high byte leads to the next
 * state. */
typedef uint16_t hop;
enum {
    HOP_BITS = 0x1f,
    HOP_IS_BLIND = 0x40, /* it met a code that it cannot read, and so went astray */
    HOP_BEGINS_BLOCK = 0x80
};

enum {
    HOP_LOOKUP_BITS = 11,
    MAX_HOP_BITS = 21,
    HOP_LOOKUP_SIZE = (1 << HOP_LOOKUP_BITS) + 8 /* they are filled by vectors */
};

/* The state before coefficient k is at place k, and a hop's high byte is its tokens' advance. A
 * code that is too long for a lookup takes two hops, and the state between is at LONG_STATES + k.
 */
enum {
    TO_NEXT_BLOCK = BLOCK_VALUES,
    TO_LONG_STATE = 2 * BLOCK_VALUES,
    LONG_STATES = TO_LONG_STATE + BLOCK_VALUES,
    HOP_PLACES = LONG_STATES + 2 * BLOCK_VALUES,
    /* Of a hop with several tokens. A block that fills its last coefficient has no end code, so
     * this near to its end they are taken one by one. */
    MAX_CHAIN_ADVANCE = 10,
    FIRST_CLOSING = BLOCK_VALUES - MAX_CHAIN_ADVANCE
};

typedef union hop_place {
    const union hop_place *state;
    const hop *lookup;
} hop_place;

typedef struct hop_lookups {
    hop opening[HOP_LOOKUP_SIZE], middle[HOP_LOOKUP_SIZE], closing[HOP_LOOKUP_SIZE];
    hop long_codes[HOP_LOOKUP_SIZE];
} hop_lookups;

/* It points into itself, so it cannot be moved. */
typedef struct hop_machine {
    hop_lookups lookups[MAX_COMPONENTS];
    /* For each block of an MCU: the states that its places stand for, and then their lookups. */
    hop_place places[MAX_MCU_BLOCKS * 2 * HOP_PLACES];
    /* For a vector's lanes: the block after each, and at which hop its lookups begin. */
    uint32_t successors[16], block_lookups[16];
} hop_machine;

void hop_machine_build(hop_machine *machine, const jpeg_scan *scan);

#endif
