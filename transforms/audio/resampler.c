#include "transforms/audio/resampler.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

enum { ZERO_CROSSINGS = 6, LANES = 4, WAYS = 8 };
#define ROLLOFF 0.99

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

static int greatest_common_divisor(int a, int b)
{
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

static double windowed_sinc(double t)
{
    if (fabs(t) >= ZERO_CROSSINGS)
        return 0;
    double window = 0.5 + 0.5 * cos(M_PI * t / ZERO_CROSSINGS);
    return t == 0 ? 1 : window * sin(M_PI * t) / (M_PI * t);
}

static bool design_filter(polyphase_filter *f, int down, int up)
{
    double cutoff = ROLLOFF * fmin(1, (double)up / down);
    int reach = (int)(ZERO_CROSSINGS / cutoff), taps = (int)round_up(2 * (size_t)reach + 2, LANES);
    if (!buffer_reserve(&f->weights, (size_t)up * (size_t)taps * sizeof(float)))
        return false;
    *f = (polyphase_filter){down, up, reach, taps, f->weights};
    float *weight = (float *)(void *)f->weights.data;
    for (int phase = 0; phase < up; phase++)
        for (int tap = 0; tap < taps; tap++)
            *weight++ =
                (float)(cutoff * windowed_sinc(cutoff * (tap - reach - (double)phase / up)));
    return true;
}

/* NULL when memory runs out. */
static const polyphase_filter *find_filter(resampler *r, int from_rate, int to_rate)
{
    int divisor = greatest_common_divisor(from_rate, to_rate);
    int down = from_rate / divisor, up = to_rate / divisor;
    for (size_t i = 0; i < COUNT_OF(r->filters); i++)
        if (r->filters[i].down == down && r->filters[i].up == up)
            return &r->filters[i];
    polyphase_filter *f = &r->filters[r->oldest++ % COUNT_OF(r->filters)];
    return design_filter(f, down, up) ? f : NULL;
}

/* One channel, with silence on both sides for the taps to reach into; NULL when memory runs out. */
static const float *pad_channel(buffer *room, const sound *s, int channel,
                                const polyphase_filter *f)
{
    if (!buffer_reserve(room, (size_t)(s->frames + f->taps) * sizeof(float)))
        return NULL;
    float *padded = (float *)(void *)room->data;
    const float *samples = sound_samples(s) + channel;
    memset(padded, 0, (size_t)f->reach * sizeof(float));
    if (s->channels == 1)
        memcpy(padded + f->reach, samples, (size_t)s->frames * sizeof(float));
    for (int64_t i = 0; s->channels > 1 && i < s->frames; i++)
        padded[f->reach + i] = samples[i * s->channels];
    memset(padded + f->reach + s->frames, 0, (size_t)(f->taps - f->reach) * sizeof(float));
    return padded;
}

/* Output frames that lie `up` apart have the same weights, so `ways` of them share each load. */
static inline __attribute__((always_inline)) void filter_frames(const polyphase_filter *f, int ways,
                                                                const float *in, int64_t count,
                                                                float *out, int64_t channels)
{
    const float *weights = (const float *)(const void *)f->weights.data;
    int64_t down = f->down, up = f->up, taps = f->taps;
    int64_t whole_step = down / up, phase_step = down % up;
    for (int64_t i = 0, phase = 0; i < count; i++) {
        lanes sums[WAYS] = {{0}};
        for (int64_t tap = 0; tap < taps; tap += LANES) {
            lanes weight = *(const lanes *)(weights + phase * taps + tap);
#pragma GCC unroll 8
            for (int k = 0; k < ways; k++)
                sums[k] += *(const lanes *)(in + k * down + tap) * weight;
        }
#pragma GCC unroll 8
        for (int k = 0; k < ways; k++)
            out[(i + k * up) * channels] = (sums[k][0] + sums[k][2]) + (sums[k][1] + sums[k][3]);
        bool carry = phase + phase_step >= up;
        phase += phase_step - (carry ? up : 0);
        in += whole_step + carry;
    }
}

static void filter_channel(const polyphase_filter *f, const float *padded, sound *out, int channel)
{
    float *samples = sound_samples(out) + channel;
    int64_t done = 0, round = (int64_t)WAYS * f->up;
    for (; done + round <= out->frames; done += round, padded += (int64_t)WAYS * f->down)
        filter_frames(f, WAYS, padded, f->up, samples + done * out->channels, out->channels);
    filter_frames(f, 1, padded, out->frames - done, samples + done * out->channels, out->channels);
}

stoker_status resampler_run(resampler *r, sound *s, int rate, stoker_error *err)
{
    if (s->rate == rate)
        return STOKER_OK;
    sound *out = &r->spare;
    out->channels = s->channels;
    out->rate = rate;
    TRY(sound_resize(out, divide_up(s->frames * rate, s->rate), err));
    const polyphase_filter *f = find_filter(r, s->rate, rate);
    for (int channel = 0; channel < s->channels; channel++) {
        const float *padded = f ? pad_channel(&r->channel, s, channel, f) : NULL;
        if (!padded)
            return FAIL_MEMORY(err);
        filter_channel(f, padded, out, channel);
    }
    sound old = *s;
    *s = *out;
    *out = old;
    return STOKER_OK;
}

void resampler_free(resampler *r)
{
    for (size_t i = 0; i < COUNT_OF(r->filters); i++)
        buffer_free(&r->filters[i].weights);
    buffer_free(&r->channel);
    buffer_free(&r->spare.store);
}
