/* SpecAugment's masks. Padding is neither masked, nor counted in the mean. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/numbers.h"
#include "transforms/audio/steps/audio_step.h"

#define AT(member) offsetof(audio_step, masks.member)

static const option spec_augment_options[] = {
    {"freq_masks", OPTION_INT, AT(freq_masks), "2", "how many bands of mels are masked",
     .max = 1000},
    {"freq_width", OPTION_INT, AT(freq_width), "27", "the most mels in such a band",
     .max = INT32_MAX},
    {"time_masks", OPTION_INT, AT(time_masks), "2", "how many runs of frames are masked",
     .max = 1000},
    {"time_width", OPTION_INT, AT(time_width), "100", "the most frames in such a run",
     .max = INT32_MAX},
    {"time_share", OPTION_REAL, AT(time_share), "0.2",
     "the largest share of the true length that one run may cover", .max = 1},
    {"fill", OPTION_TEXT, AT(written_fill), "0", "a number, or `mean` for that of the features"},
    {"p", OPTION_REAL, AT(p), "1", "the chance that a sample is masked at all", .max = 1},
    {"layout", OPTION_CHOICE, AT(layout), NULL,
     "`mels_first` or `frames_first`, for features that `log_mel` did not make",
     .words = "mels_first|frames_first"},
    {0},
};

static stoker_status predict_masks(audio_step *step, forecast *known, const value *item,
                                   stoker_error *err)
{
    double fill = NAN;
    if (strcmp(step->masks.written_fill, "mean") != 0 &&
        !(parse_real(step->masks.written_fill, &fill) && fabs(fill) < 1e30))
        return FAIL_AT(step_key(item, "fill"), err, "expected a number, or mean");
    step->masks.fill = (float)fill;
    if (step_key(item, "layout") && step->masks.layout != known->layout)
        return FAIL_AT(step_key(item, "layout"), err,
                       "the step before gives the other layout; remove this");
    return STOKER_OK;
}

static float mean_of(features f, int64_t length)
{
    double total = 0;
    int64_t rows = f.frames_first ? 1 : f.mels, run = f.frames_first ? length * f.mels : length;
    for (int64_t row = 0; row < rows; row++)
        for (const float *x = feature_at(f, row, 0), *end = x + run; x < end; x++)
            total += *x;
    return (float)(total / (double)max_i64(rows * run, 1));
}

typedef struct band {
    int64_t first, width;
} band;

static band draw_band(rng *random, int64_t widest, int64_t extent)
{
    int64_t width = (int64_t)rng_below(random, (uint64_t)min_i64(widest, extent) + 1);
    return (band){(int64_t)rng_below(random, (uint64_t)(extent - width) + 1), width};
}

static stoker_status apply_masks(const audio_step *step, audio_work *w, stoker_error *err)
{
    (void)err;
    if (rng_unit(&w->random) >= step->masks.p)
        return STOKER_OK;
    features f = w->features;
    float fill = isnan(step->masks.fill) ? mean_of(f, w->length) : step->masks.fill;
    for (int64_t i = 0; i < step->masks.freq_masks; i++) {
        band mels = draw_band(&w->random, step->masks.freq_width, f.mels);
        features_fill(f, mels.first, mels.width, 0, w->length, fill);
    }
    int64_t longest =
        min_i64(step->masks.time_width, (int64_t)(step->masks.time_share * (double)w->length));
    for (int64_t i = 0; i < step->masks.time_masks; i++) {
        band frames = draw_band(&w->random, longest, w->length);
        features_fill(f, 0, f.mels, frames.first, frames.width, fill);
    }
    return STOKER_OK;
}

const audio_step_type spec_augment_step = {
    {"spec_augment",
     "Audio: masks bands of mels and runs of frames, each of a width from 0 to its most, as "
     "SpecAugment does.",
     spec_augment_options, .needs_keys = true, .is_random = true},
    TAKES_FEATURES,
    predict_masks,
    apply_masks};
