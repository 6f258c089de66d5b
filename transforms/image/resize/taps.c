#include "transforms/image/resize/taps.h"

#include <math.h>

#include "base/sizes.h"
#include "transforms/image/resize/weights.h"

static bool allocate(tap_table *table)
{
    size_t outputs = round_up((size_t)table->outputs, TAP_BLOCK);
    size_t bytes = outputs * (sizeof *table->first + (size_t)table->taps * sizeof *table->weights);
    if (!buffer_reserve(&table->memory, bytes))
        return false;
    table->first = (int32_t *)table->memory.data;
    table->weights = (int16_t *)(table->first + outputs);
    return true;
}

/* Walks by repeated addition, as Pillow does, so that a centre on the border between two pixels
 * falls to the same side. */
static bool build_nearest(tap_table *table, axis_map map)
{
    table->outputs = map.size;
    table->taps = 2;
    if (!allocate(table))
        return false;
    double step = (double)map.length / (double)map.scaled, centre = step / 2;
    for (int64_t i = 0; i < map.start; i++)
        centre += step;
    int64_t begin = min_i64((int64_t)centre, map.length - 1), pixel = begin;
    for (int64_t i = 0; i < map.size; i++) {
        pixel = min_i64((int64_t)centre, map.length - 1);
        centre += step;
        /* The tap of weight 0 goes first where it can, to stay inside the pixels that are read. */
        int64_t row = map.flipped ? map.size - 1 - i : i, second = pixel > begin;
        table->first[row] = (int32_t)(pixel - begin - second);
        table->weights[row * table->taps + second] = 1 << WEIGHT_BITS;
        table->weights[row * table->taps + !second] = 0;
    }
    for (int64_t row = map.size; row % TAP_BLOCK; row++) {
        table->first[row] = table->first[row - 1];
        for (int64_t k = row * table->taps; k < (row + 1) * table->taps; k++)
            table->weights[k] = table->weights[k - table->taps];
    }
    table->input_start = map.offset + begin;
    table->input_size = pixel + 1 - begin;
    return true;
}

bool tap_table_build(tap_table *table, axis_map map, weigh_fn *weigh)
{
    table->copies = map.scaled == map.length && !map.flipped;
    if (map.filter == NEAREST)
        return build_nearest(table, map);
    filter f = filter_for(map);
    int64_t begin = footprint_of(f, (double)map.start).begin;
    table->input_start = (map.offset >> map.halvings) + begin;
    table->input_size = footprint_of(f, (double)(map.start + map.size - 1)).end - begin;
    table->outputs = map.size;
    table->taps = 2 * divide_up(min_i64((int64_t)ceil(2 * f.support), table->input_size), 2);
    if (!allocate(table))
        return false;
    weigh(table, map);
    return true;
}
