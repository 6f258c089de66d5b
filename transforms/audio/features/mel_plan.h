/* The tables from which frames of sound become log-mel features. */
#ifndef STOKER_TRANSFORMS_AUDIO_FEATURES_MEL_PLAN_H
#define STOKER_TRANSFORMS_AUDIO_FEATURES_MEL_PLAN_H

#include "base/buffer.h"

enum { MAX_MELS = 512, MAX_FFT = 8192, WHISPER_RATE = 16000 };
enum { PRESET_WHISPER, PRESET_KALDI };
enum { WINDOW_POVEY, WINDOW_HANN, WINDOW_HAMMING };

typedef struct mel_options {
    int preset;
    int64_t mels;
    /* The rest is Kaldi's alone. */
    double frame_ms, hop_ms, low_hz, high_hz, scale;
    int window;
    bool snip_edges;
} mel_options;

/* Where the frames lie. Frame f begins at sample f * hop + start, and the sound is mirrored at its
 * ends for those that reach past them. */
typedef struct framing {
    int length, hop, start;
} framing;

framing framing_of(const mel_options *o, int rate);
int64_t framing_count(const mel_options *o, framing f, int64_t samples);

typedef struct turn {
    float re, im;
} turn;

typedef struct mel_filter {
    int first, count; /* its bins */
} mel_filter;

/* A real transform of `size` points is made of a complex one of half as many. */
typedef struct mel_plan {
    int rate, mels, size;
    framing frames;
    bool is_kaldi;
    float scale, floor;
    float window[MAX_FFT];      /* halved, which the step from complex to real needs */
    turn turns[MAX_FFT];        /* exp(-2 pi i k / size) */
    int16_t place[MAX_FFT / 2]; /* where the complex transform leaves each of its bins */
    mel_filter filters[MAX_MELS];
    float weights[MAX_FFT + 2]; /* of one filter after another. A bin is in at most two */
} mel_plan;

/* The radix of the pass that splits a transform of `points`, which has only the factors 2 and 5. */
static inline int radix_for(int points)
{
    return points % 4 == 0 ? 4 : points % 2 == 0 ? 2 : 5;
}

/* Both fail if the options do not suit the rate. */
stoker_status mel_options_check(const mel_options *o, int rate, stoker_error *err);
stoker_status mel_plan_make(mel_plan *plan, const mel_options *o, int rate, stoker_error *err);

#endif
