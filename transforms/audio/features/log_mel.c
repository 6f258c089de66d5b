#include "transforms/audio/features/log_mel.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

/* The natural logarithms of the first `frames` frames, in a row for each mel. */
typedef struct log_rows {
    float *values;
    int64_t frames, stride;
} log_rows;

stoker_status mel_extractor_prepare(mel_extractor *x, const mel_options *o, int rate,
                                    stoker_error *err)
{
    if (!x->plan && !(x->plan = calloc(1, sizeof *x->plan)))
        return FAIL_MEMORY(err);
    return x->plan->rate == rate ? STOKER_OK : mel_plan_make(x->plan, o, rate, err);
}

void mel_extractor_free(mel_extractor *x)
{
    free(x->plan);
    buffer_free(&x->work);
    buffer_free(&x->edge);
    buffer_free(&x->logs);
}

static float *aligned_floats(buffer *b, size_t count)
{
    if (!buffer_reserve(b, count * sizeof(float) + MEL_ALIGNMENT))
        return NULL;
    return (float *)(void *)(b->data + -(uintptr_t)b->data % MEL_ALIGNMENT);
}

/* Frames of padding are all alike, so only the first of them needs to be computed. */
static int64_t count_distinct_frames(const sound *s, framing f, int64_t frames)
{
    static const float zeros[256];
    const int64_t run = COUNT_OF(zeros);
    int64_t end = s->frames;
    while (end >= run && memcmp((const uint8_t *)(sound_samples(s) + end - run),
                                (const uint8_t *)zeros, sizeof zeros) == 0)
        end -= run;
    bool sound_is_mirrored = s->frames - end < f.length;
    return sound_is_mirrored ? frames : min_i64(frames, (end - f.start) / f.hop + 2);
}

/* Kaldi repeats the sample at the edge, and Whisper does not. */
static int64_t mirrored(int64_t at, int64_t count, bool repeats_edge)
{
    int64_t period = 2 * (count - !repeats_edge);
    at = (at % period + period) % period;
    return at < count ? at : period - repeats_edge - at;
}

static const float *block_samples(const mel_plan *plan, const sound *s, int64_t first, int count,
                                  float *edge)
{
    const float *samples = sound_samples(s);
    if (first >= 0 && first + count <= s->frames)
        return samples + first;
    for (int64_t i = 0, at = first; i < count; i++, at++)
        edge[i] = samples[at >= 0 && at < s->frames ? at : mirrored(at, s->frames, plan->is_kaldi)];
    return edge;
}

static bool take_logs(mel_extractor *x, const sound *s, log_rows *logs)
{
    const mel_plan *plan = x->plan;
    int lanes = x->kernels->lanes, count = mel_block_samples(plan, lanes);
    /* An odd number of cache lines, so that the rows do not compete for the same sets. */
    logs->stride = (divide_up(logs->frames, MOST_MEL_LANES) | 1) * MOST_MEL_LANES;
    logs->values = aligned_floats(&x->logs, (size_t)(logs->stride * plan->mels));
    float *work = aligned_floats(&x->work, mel_work_floats(plan, lanes));
    float *edge = aligned_floats(&x->edge, (size_t)count);
    if (!logs->values || !work || !edge)
        return false;
    for (int64_t frame = 0; frame < logs->frames; frame += lanes) {
        int64_t first = frame * plan->frames.hop + plan->frames.start;
        x->kernels->block(plan, block_samples(plan, s, first, count, edge), work,
                          logs->values + frame, logs->stride);
    }
    return true;
}

/* Whisper keeps 8 powers of ten below the loudest value, and then gives (log10 + 4) / 4. */
static levelling levelling_for(const mel_plan *plan, float loudest)
{
    return plan->is_kaldi ? (levelling){-INFINITY, 1, 0}
                          : (levelling){loudest - (float)(8 * M_LN10), (float)(0.25 / M_LN10), 1};
}

static void write_transposed(log_rows logs, features out)
{
    for (int64_t frame = 0; frame < logs.frames; frame++)
        for (int64_t mel = 0; mel < out.mels; mel++)
            out.values[frame * out.mels + mel] = logs.values[mel * logs.stride + frame];
}

stoker_status mel_extractor_run(mel_extractor *x, const sound *s, features out, stoker_error *err)
{
    if (out.frames == 0)
        return STOKER_OK;
    log_rows logs = {.frames = count_distinct_frames(s, x->plan->frames, out.frames)};
    if (!take_logs(x, s, &logs))
        return FAIL_MEMORY(err);
    float loudest = -INFINITY;
    for (int64_t mel = 0; mel < out.mels; mel++)
        loudest = x->kernels->largest(logs.values + mel * logs.stride, logs.frames, loudest);
    if (loudest > logf(FLT_MAX) - 1)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound has samples that are NaN, infinite or far too large");
    for (int64_t mel = 0; mel < out.mels; mel++) {
        float *row = logs.values + mel * logs.stride;
        x->kernels->level(row, logs.frames, levelling_for(x->plan, loudest),
                          out.frames_first ? row : feature_at(out, mel, 0));
    }
    if (out.frames_first)
        write_transposed(logs, out);
    features_fill(out, 0, out.mels, logs.frames, out.frames - logs.frames,
                  *feature_at(out, 0, logs.frames - 1));
    return STOKER_OK;
}
