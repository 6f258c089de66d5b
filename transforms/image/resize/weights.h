/* The filters' weights, for a block of outputs at a time. The loops over a block are written for
 * the vectoriser, and each set of kernels compiles them for its processors. Every output goes
 * through the same operations in the same order at any width of vector, so all give the same table.
 */
#ifndef STOKER_TRANSFORMS_IMAGE_RESIZE_WEIGHTS_H
#define STOKER_TRANSFORMS_IMAGE_RESIZE_WEIGHTS_H

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "transforms/image/resize/taps.h"

#define WEIGHING __attribute__((always_inline)) static inline

/* A curve around each output pixel's centre. */
typedef struct filter {
    double origin;  /* where the first output begins, within the first input pixel */
    double step;    /* input pixels to an output pixel */
    double support; /* how far from the centre a pixel can count */
    double slope;
    int32_t length;
} filter;

/* The input pixels from `begin` up to `end` make one output. */
typedef struct footprint {
    double centre;
    int32_t begin, end;
} footprint;

/* Those of a block, and the pixel of each one's first tap. */
typedef struct footprints {
    double centre[TAP_BLOCK];
    int32_t begin[TAP_BLOCK], end[TAP_BLOCK], first[TAP_BLOCK];
} footprints;

WEIGHING int32_t lesser(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

WEIGHING filter filter_for(axis_map map)
{
    int64_t factor = (int64_t)1 << map.halvings, skipped = map.offset & (factor - 1);
    double step = (double)map.length / (double)(map.scaled * factor), radius = step > 1 ? step : 1;
    int lobes = map.filter == LANCZOS ? 3 : map.filter == BICUBIC ? 2 : 1;
    /* Without resizing, the neighbours' weights are 0, and they need not be decoded. */
    double support = map.scaled == map.length ? 0.5 : lobes * radius;
    return (filter){(double)skipped / (double)factor, step, support, 1 / radius,
                    (int32_t)divide_up(skipped + map.length, factor)};
}

WEIGHING footprint footprint_of(filter f, double output)
{
    double centre = f.origin + (output + 0.5) * f.step;
    int32_t begin = (int32_t)(centre - f.support + 0.5), end = (int32_t)(centre + f.support + 0.5);
    return (footprint){centre, begin > 0 ? begin : 0, lesser(end, f.length)};
}

/* Keys' cubic with a = -0.5. */
WEIGHING double cubic_at(double x)
{
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (x - 1) * (x - 2) * (x - 2);
}

/* sinc(x) sinc(x / 3), from the second factor alone by the sine of a triple angle. That factor's
 * series is within 3e-7 up to x = 3, and far quicker than `sin`. */
WEIGHING double lanczos_at(double x)
{
    double square = x * x * (M_PI * M_PI / 9), sinc = 1;
#pragma GCC unroll 7
    for (int n = 14; n > 0; n -= 2)
        sinc = 1 - sinc * (square * (1.0 / (n * (n + 1))));
    return sinc * sinc * (1 - 4.0 / 3 * sinc * sinc * square);
}

WEIGHING double weight_at(filter f, interpolation curve, const footprints *prints, int i, int tap)
{
    int32_t pixel = prints->first[i] + tap;
    double distance = fabs(pixel + 0.5 - prints->centre[i]) * f.slope;
    double weight = curve == BILINEAR  ? 1 - distance
                    : curve == BICUBIC ? cubic_at(distance)
                                       : lanczos_at(distance);
    return ((pixel >= prints->begin[i]) & (pixel < prints->end[i])) ? weight : 0;
}

/* Rounds the running sum rather than each weight, so that errors do not pile up over many taps. */
WEIGHING void weigh_block(filter f, interpolation curve, const footprints *prints, int taps,
                          int16_t *weights)
{
    double total[TAP_BLOCK] = {0}, unit[TAP_BLOCK], sum[TAP_BLOCK] = {0};
    int32_t given[TAP_BLOCK] = {0};
    for (int tap = 0; tap < taps; tap++)
        for (int i = 0; i < TAP_BLOCK; i++)
            total[i] += weight_at(f, curve, prints, i, tap);
    for (int i = 0; i < TAP_BLOCK; i++)
        unit[i] = (1 << WEIGHT_BITS) / total[i];
    for (int tap = 0; tap < taps; tap++) {
        int32_t weight[TAP_BLOCK];
        for (int i = 0; i < TAP_BLOCK; i++) {
            sum[i] += weight_at(f, curve, prints, i, tap);
            int32_t due = (int32_t)(sum[i] * unit[i] + copysign(0.5, sum[i]));
            weight[i] = due - given[i];
            given[i] = due;
        }
#pragma GCC unroll 16
        for (int i = 0; i < TAP_BLOCK; i++)
            weights[(int64_t)i * taps + tap] = (int16_t)weight[i];
    }
}

/* The body of a weigh_fn. */
WEIGHING void weigh_outputs(tap_table *table, axis_map map)
{
    filter f = filter_for(map);
    int32_t taps = (int32_t)table->taps, last = (int32_t)map.size - 1;
    int32_t begin = (int32_t)(table->input_start - (map.offset >> map.halvings));
    int32_t last_first = begin + (int32_t)max_i64(table->input_size - taps, 0);
    double start = (double)(map.start + (map.flipped ? last : 0)), way = map.flipped ? -1 : 1;
    for (int32_t at = 0; at <= last; at += TAP_BLOCK) {
        footprints prints;
        int32_t *first = table->first + at;
        for (int i = 0; i < TAP_BLOCK; i++) {
            footprint print = footprint_of(f, start + way * lesser(at + i, last));
            prints.centre[i] = print.centre;
            prints.begin[i] = print.begin;
            prints.end[i] = print.end;
            prints.first[i] = lesser(print.begin, last_first);
            first[i] = prints.first[i] - begin;
        }
        int16_t *weights = table->weights + at * table->taps;
        if (map.filter == BILINEAR)
            weigh_block(f, BILINEAR, &prints, taps, weights);
        else if (map.filter == BICUBIC)
            weigh_block(f, BICUBIC, &prints, taps, weights);
        else
            weigh_block(f, LANCZOS, &prints, taps, weights);
    }
}

#endif
