#include "transforms/image/resize/taps.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"

/* A curve around each output pixel's centre. */
typedef struct filter {
    double step;    /* input pixels to an output pixel */
    double support; /* how far from the centre a pixel can count */
    double slope;
    int64_t length;
    interpolation curve;
} filter;

/* The input pixels from `begin` up to `end` make one output. */
typedef struct footprint {
    double centre;
    int64_t begin, end;
} footprint;

static filter filter_for(axis_map map)
{
    double step = (double)map.length / (double)map.scaled, radius = step > 1 ? step : 1;
    int lobes = map.filter == LANCZOS ? 3 : map.filter == BICUBIC ? 2 : 1;
    /* Without resizing, the neighbours' weights are 0, and they need not be decoded. */
    double support = map.scaled == map.length ? 0.5 : lobes * radius;
    return (filter){step, support, 1 / radius, map.length, map.filter};
}

static footprint footprint_of(const filter *f, int64_t output)
{
    double centre = ((double)output + 0.5) * f->step;
    return (footprint){centre, max_i64((int64_t)(centre - f->support + 0.5), 0),
                       min_i64((int64_t)(centre + f->support + 0.5), f->length)};
}

/* Keys' cubic with a = -0.5. */
static double cubic_at(double x)
{
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (x - 1) * (x - 2) * (x - 2);
}

/* sinc(x) sinc(x / 3), from the second factor alone by the sine of a triple angle. That factor's
 * series is within 3e-7 up to x = 3, and far quicker than `sin`. */
static double lanczos_at(double x)
{
    double square = x * x * (M_PI * M_PI / 9), sinc = 1;
#pragma GCC unroll 7
    for (int n = 14; n > 0; n -= 2)
        sinc = 1 - sinc * (square * (1.0 / (n * (n + 1))));
    return sinc * sinc * (1 - 4.0 / 3 * sinc * sinc * square);
}

static inline double weight_at(const filter *f, interpolation curve, footprint print, int64_t pixel)
{
    double distance = fabs((double)pixel + 0.5 - print.centre) * f->slope;
    return curve == BILINEAR  ? 1 - distance
           : curve == BICUBIC ? cubic_at(distance)
                              : lanczos_at(distance);
}

/* Rounds the running sum rather than each weight, so that errors do not pile up over many taps. */
__attribute__((always_inline)) static inline void write_curve(const filter *f, interpolation curve,
                                                              footprint print, int16_t *weights)
{
    double total = 0, sum = 0;
    for (int64_t pixel = print.begin; pixel < print.end; pixel++)
        total += weight_at(f, curve, print, pixel);
    double unit = (1 << WEIGHT_BITS) / total;
    int given = 0;
    for (int64_t pixel = print.begin; pixel < print.end; pixel++) {
        sum += weight_at(f, curve, print, pixel);
        int due = (int)(sum * unit + (sum < 0 ? -0.5 : 0.5));
        *weights++ = (int16_t)(due - given);
        given = due;
    }
}

/* Each curve gets loops of its own. */
static void write_weights(const filter *f, footprint print, int16_t *weights)
{
    if (f->curve == BILINEAR)
        write_curve(f, BILINEAR, print, weights);
    else if (f->curve == BICUBIC)
        write_curve(f, BICUBIC, print, weights);
    else
        write_curve(f, LANCZOS, print, weights);
}

static bool allocate(tap_table *table)
{
    size_t outputs = round_up((size_t)table->outputs, TAP_BLOCK);
    size_t bytes = outputs * (sizeof *table->first + (size_t)table->taps * sizeof *table->weights);
    if (!buffer_reserve(&table->memory, bytes))
        return false;
    table->first = memset(table->memory.data, 0, bytes);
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
    }
    table->input_start = map.offset + begin;
    table->input_size = pixel + 1 - begin;
    return true;
}

bool tap_table_build(tap_table *table, axis_map map)
{
    table->copies = map.scaled == map.length && !map.flipped;
    if (map.filter == NEAREST)
        return build_nearest(table, map);
    filter f = filter_for(map);
    int64_t begin = footprint_of(&f, map.start).begin;
    table->input_start = map.offset + begin;
    table->input_size = footprint_of(&f, map.start + map.size - 1).end - begin;
    table->outputs = map.size;
    table->taps = 2 * divide_up(min_i64((int64_t)ceil(2 * f.support), table->input_size), 2);
    if (!allocate(table))
        return false;

    int64_t last_first = max_i64(table->input_size - table->taps, 0);
    for (int64_t i = 0; i < map.size; i++) {
        footprint print = footprint_of(&f, map.start + i);
        /* Rounding can add a pixel at the filter's very foot. */
        print.end = min_i64(print.end, print.begin + table->taps);
        int64_t first = min_i64(print.begin - begin, last_first);
        int64_t row = map.flipped ? map.size - 1 - i : i;
        table->first[row] = (int32_t)first;
        write_weights(&f, print,
                      table->weights + row * table->taps + (print.begin - begin - first));
    }
    return true;
}
