/* The body of each set of mel_kernels. A file that includes it first defines LANES, and KERNEL as
 * the attributes of every function. */
#ifndef STOKER_TRANSFORMS_AUDIO_FEATURES_MEL_LANES_H
#define STOKER_TRANSFORMS_AUDIO_FEATURES_MEL_LANES_H

#include <math.h>
#include <string.h>

#include "transforms/audio/features/mel_kernels.h"

#define INLINE KERNEL __attribute__((always_inline)) inline

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
typedef int32_t int_lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(4), may_alias));

/* The first or the last two values of each of two quads, by turns. */
#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef int32_t int_quad __attribute__((vector_size(sizeof(quad))));
#define PICK(a, b, ...) __builtin_shuffle(a, b, (int_quad){__VA_ARGS__})
#endif
#define LOW_HALVES(a, b) PICK(a, b, 0, 4, 1, 5)
#define HIGH_HALVES(a, b) PICK(a, b, 2, 6, 3, 7)

typedef struct point {
    lanes re, im;
} point;

static INLINE point sum(point a, point b)
{
    return (point){a.re + b.re, a.im + b.im};
}

static INLINE point difference(point a, point b)
{
    return (point){a.re - b.re, a.im - b.im};
}

static INLINE point times_minus_i(point a)
{
    return (point){a.im, -a.re};
}

static INLINE point turned(point a, turn t)
{
    return (point){a.re * t.re - a.im * t.im, a.re * t.im + a.im * t.re};
}

static INLINE point blended(point a, float x, point b, float y)
{
    return (point){a.re * x + b.re * y, a.im * x + b.im * y};
}

static INLINE lanes larger(lanes a, lanes b)
{
    int_lanes is_first = a > b;
    return (lanes)(((int_lanes)a & is_first) | ((int_lanes)b & ~is_first));
}

/* ---- Frames ---- */

/* Puts sample n of hop h at rows[n * hops + h]. The same sample of neighbouring frames then lies
 * side by side, in whichever of its hops a frame has it. */
static KERNEL void transpose(const float *samples, ptrdiff_t hop, ptrdiff_t hops, float *rows)
{
    for (ptrdiff_t h = 0; h < hops; h += 4) {
        const float *in = samples + h * hop;
        ptrdiff_t n = 0;
        for (; n + 4 <= hop; n += 4) {
            __builtin_prefetch(in + LANES * hop + 4 * n); /* the next block's */
            quad a = *(const quad *)(in + n), b = *(const quad *)(in + n + hop);
            quad c = *(const quad *)(in + n + 2 * hop), d = *(const quad *)(in + n + 3 * hop);
            quad ac_low = LOW_HALVES(a, c), ac_high = HIGH_HALVES(a, c);
            quad bd_low = LOW_HALVES(b, d), bd_high = HIGH_HALVES(b, d);
            float *out = rows + n * hops + h;
            *(quad *)out = LOW_HALVES(ac_low, bd_low);
            *(quad *)(out + hops) = HIGH_HALVES(ac_low, bd_low);
            *(quad *)(out + 2 * hops) = LOW_HALVES(ac_high, bd_high);
            *(quad *)(out + 3 * hops) = HIGH_HALVES(ac_high, bd_high);
        }
        for (; n < hop; n++)
            *(quad *)(rows + n * hops + h) =
                (quad){in[n], in[n + hop], in[n + 2 * hop], in[n + 3 * hop]};
    }
}

/* `window` may be NULL, and then every sample is multiplied by the plan's scale. */
static INLINE void take_frames(const mel_plan *plan, const float *rows, ptrdiff_t hops,
                               const float *window, lanes *x)
{
    int length = plan->frames.length, hop = plan->frames.hop;
    float scale = plan->scale;
    for (int first = 0; first < length; first += hop, rows++) {
        const float *row = rows;
        int end = first + hop < length ? first + hop : length;
        for (int n = first; n < end; n++, row += hops)
            x[n] = *(const lanes *)row * (window ? window[n] : scale);
    }
}

/* Takes the mean away, stresses the high frequencies, and applies the window. */
static KERNEL void shape_as_kaldi(const mel_plan *plan, lanes *x)
{
    int length = plan->frames.length;
    lanes total = {0};
    for (int n = 0; n < length; n++)
        total += x[n];
    lanes mean = total / (float)length, before = x[0] - mean;
    for (int n = 0; n < length; n++) {
        lanes now = x[n] - mean;
        x[n] = (now - before * 0.97F) * plan->window[n];
        before = now;
    }
    memset(x + length, 0, (size_t)(plan->size - length) * sizeof *x);
}

/* ---- The transform ---- */

/* A transform of 2, 4 or 5 points that lie `gap` apart. Each result but the first is then turned,
 * unless `by` is NULL. */
static INLINE void butterfly(int radix, point *z, ptrdiff_t gap, const turn *by)
{
    point y[5];
    if (radix == 2) {
        y[0] = sum(z[0], z[gap]);
        y[1] = difference(z[0], z[gap]);
    } else if (radix == 4) {
        point a = sum(z[0], z[2 * gap]), b = difference(z[0], z[2 * gap]);
        point c = sum(z[gap], z[3 * gap]), d = times_minus_i(difference(z[gap], z[3 * gap]));
        y[0] = sum(a, c);
        y[1] = sum(b, d);
        y[2] = difference(a, c);
        y[3] = difference(b, d);
    } else {
        const float cos1 = 0.309016994F, cos2 = -0.809016994F; /* of one and two fifths of a turn */
        const float sin1 = 0.951056516F, sin2 = 0.587785252F;
        point a = sum(z[gap], z[4 * gap]), b = sum(z[2 * gap], z[3 * gap]);
        point c = difference(z[gap], z[4 * gap]), d = difference(z[2 * gap], z[3 * gap]);
        point even1 = sum(z[0], blended(a, cos1, b, cos2));
        point even2 = sum(z[0], blended(a, cos2, b, cos1));
        point odd1 = times_minus_i(blended(c, sin1, d, sin2));
        point odd2 = times_minus_i(blended(c, sin2, d, -sin1));
        y[0] = sum(z[0], sum(a, b));
        y[1] = sum(even1, odd1);
        y[2] = sum(even2, odd2);
        y[3] = difference(even2, odd2);
        y[4] = difference(even1, odd1);
    }
#pragma GCC unroll 5
    for (int k = 0; k < radix; k++)
        z[k * gap] = by && k > 0 ? turned(y[k], by[k]) : y[k];
}

/* Splits each run of `points` into `radix` shorter ones, in place. */
static INLINE void split(const mel_plan *plan, int radix, ptrdiff_t points, point *z)
{
    ptrdiff_t gap = points / radix, step = plan->size / points;
    const point *end = z + plan->size / 2;
    for (point *run = z; run < end; run += points)
        butterfly(radix, run, gap, NULL);
    for (ptrdiff_t j = 1; j < gap; j++) {
        turn by[5];
#pragma GCC unroll 5
        for (int k = 0; k < radix; k++)
            by[k] = plan->turns[j * k * step];
        for (point *run = z; run < end; run += points)
            butterfly(radix, run + j, gap, by);
    }
}

static KERNEL void transform(const mel_plan *plan, point *z)
{
    for (int points = plan->size / 2; points > 1; points /= radix_for(points)) {
        if (radix_for(points) == 4)
            split(plan, 4, points, z);
        else if (radix_for(points) == 2)
            split(plan, 2, points, z);
        else
            split(plan, 5, points, z);
    }
}

/* `z` is the transform of the even samples plus i times the odd ones. */
static KERNEL void take_power(const mel_plan *plan, const point *z, lanes *power)
{
    int half = plan->size / 2;
    for (int k = 0; k <= half / 2; k++) {
        point a = z[plan->place[k]], b = z[plan->place[k ? half - k : 0]];
        point even = {a.re + b.re, a.im - b.im};
        point odd = times_minus_i(turned((point){a.re - b.re, a.im + b.im}, plan->turns[k]));
        point low = sum(even, odd), high = difference(even, odd);
        power[k] = low.re * low.re + low.im * low.im;
        power[half - k] = high.re * high.re + high.im * high.im;
    }
}

/* ---- Mels ---- */

/* For x = m 2^e with m within a factor of sqrt(2) of 1, this is e log(2) + 2 artanh((m-1)/(m+1)).
 */
static INLINE lanes logarithm(lanes x)
{
    enum { ROOT_OF_A_HALF = 0x3f3504f3, FRACTION_BITS = 23 };
    int_lanes shifted = ((int_lanes)x & INT32_MAX) - ROOT_OF_A_HALF;
    lanes e = __builtin_convertvector(shifted >> FRACTION_BITS, lanes);
    lanes m = (lanes)((shifted & ((1 << FRACTION_BITS) - 1)) + ROOT_OF_A_HALF);
    lanes s = (m - 1.0F) / (m + 1.0F), q = s * s;
    return e * (float)M_LN2 + s * (2.0F + q * (2.0F / 3 + q * (2.0F / 5 + q * (2.0F / 7))));
}

static KERNEL void filter(const mel_plan *plan, const lanes *power, float *out, int64_t stride)
{
    const float *weight = plan->weights;
    lanes floor = (lanes){0} + plan->floor;
    for (const mel_filter *f = plan->filters; f < plan->filters + plan->mels; f++, out += stride) {
        lanes energy = {0};
        for (int bin = f->first, end = bin + f->count; bin < end; bin++)
            energy += power[bin] * *weight++;
        *(lanes *)out = logarithm(larger(floor, energy)); /* in this order, a NaN stays */
    }
}

/* ---- The kernels ---- */

static KERNEL void block(const mel_plan *plan, const float *samples, float *work, float *out,
                         int64_t stride)
{
    lanes *x = (lanes *)work, *power = x + plan->size;
    float *rows = (float *)(power + plan->size / 2 + 1);
    int hops = mel_block_hops(plan, LANES);
    transpose(samples, plan->frames.hop, hops, rows);
    if (plan->is_kaldi) {
        take_frames(plan, rows, hops, NULL, x);
        shape_as_kaldi(plan, x);
    } else {
        take_frames(plan, rows, hops, plan->window, x);
    }
    transform(plan, (point *)x);
    take_power(plan, (point *)x, power);
    filter(plan, power, out, stride);
}

static KERNEL float largest(const float *values, int64_t count, float so_far)
{
    lanes most = (lanes){0} + so_far;
    int64_t i = 0;
    for (const lanes *v = (const lanes *)values; i + 4 * (int64_t)LANES <= count;
         i += 4 * (int64_t)LANES, v += 4)
        most = larger(larger(larger(v[0], v[1]), larger(v[2], v[3])), most);
    for (int lane = 0; lane < LANES; lane++)
        so_far = most[lane] > so_far ? most[lane] : so_far;
    for (; i < count; i++)
        so_far = values[i] > so_far ? values[i] : so_far;
    return so_far;
}

static KERNEL void level(const float *values, int64_t count, levelling how, float *out)
{
    lanes least = (lanes){0} + how.least;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        *(lanes *)(out + i) = larger(*(const lanes *)(values + i), least) * how.times + how.plus;
    for (; i < count; i++)
        out[i] = (values[i] > how.least ? values[i] : how.least) * how.times + how.plus;
}

#endif
