/* The checksums of FLAC and Ogg, which take the high bit first and start from 0. */
#ifndef STOKER_TRANSFORMS_AUDIO_PARTS_CRC_H
#define STOKER_TRANSFORMS_AUDIO_PARTS_CRC_H

#include "base/buffer.h"

/* A polynomial or a sum of under 32 bits lies in the high ones. */
typedef struct crc_table {
    uint32_t of_byte[256];
} crc_table;

static inline void crc_table_fill(crc_table *table, uint32_t polynomial)
{
    uint32_t of_bit = polynomial;
    table->of_byte[0] = 0;
    for (size_t bit = 1; bit < 256; bit *= 2) {
        for (size_t lower = 0; lower < bit; lower++)
            table->of_byte[bit + lower] = of_bit ^ table->of_byte[lower];
        of_bit = of_bit << 1 ^ (of_bit >> 31 ? polynomial : 0);
    }
}

static inline uint32_t crc_add_byte(const crc_table *table, uint32_t sum, uint8_t byte)
{
    return sum << 8 ^ table->of_byte[sum >> 24 ^ byte];
}

static inline uint32_t crc_add(const crc_table *table, uint32_t sum, span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        sum = crc_add_byte(table, sum, bytes.data[i]);
    return sum;
}

#endif
