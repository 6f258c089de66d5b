#include "transforms/image/steps/common.h"

#include <math.h>
#include <string.h>

stoker_status configure_fill(image_step *step, const step_options *options, stoker_error *err)
{
    if (!options->fill)
        return STOKER_OK;
    double fill[RGB];
    TRY(read_per_channel(options->fill, step->channels, 0, 255, fill, err));
    for (int c = 0; c < RGB; c++) {
        if (fill[c] > 0 && fill[c] < 1)
            return FAIL_AT(options->fill, err, "levels are from 0 to 255 here; multiply by 255");
        step->fill[c] = (uint8_t)fill[c];
    }
    return STOKER_OK;
}

stoker_status configure_canvas(image_step *step, const step_options *options, stoker_error *err)
{
    memset(step->fill, 114, sizeof step->fill);
    TRY(configure_size(step, options, err));
    return configure_fill(step, options, err);
}

extent fitted_within(extent size, extent frame)
{
    double factor =
        fmin((double)frame.width / (double)size.width, (double)frame.height / (double)size.height);
    return (extent){llrint(fmax((double)size.width * factor, 1)),
                    llrint(fmax((double)size.height * factor, 1))};
}

stoker_status read_per_channel(const value *v, int channels, double min, double max, double *out,
                               stoker_error *err)
{
    size_t count = value_list_count(v);
    if (count != 1 && count != (size_t)channels)
        return FAIL_AT(v, err, "expected one number%s; got %zu",
                       channels == 1 ? ", as the image has one channel" : ", or three", count);
    for (size_t c = 0; c < RGB; c++)
        TRY(value_to_real(value_list_at(v, c % count), min, max, &out[c], err));
    return STOKER_OK;
}

stoker_status read_interval(const value *v, double min, double max, interval *out,
                            stoker_error *err)
{
    if (!v)
        return STOKER_OK;
    if (value_list_count(v) != 2)
        return FAIL_AT(v, err, "expected [least, most]");
    TRY(value_to_real(value_list_at(v, 0), min, max, &out->low, err));
    TRY(value_to_real(value_list_at(v, 1), min, max, &out->high, err));
    return out->low <= out->high ? STOKER_OK : FAIL_AT(v, err, "the smaller number goes first");
}

stoker_status read_spread(const value *v, double middle, double min, double max, interval *out,
                          stoker_error *err)
{
    if (value_list_count(v) != 1)
        return read_interval(v, min, max, out, err);
    double spread;
    TRY(value_to_real(value_list_at(v, 0), 0, max - middle, &spread, err));
    *out = (interval){fmax(middle - spread, min), middle + spread};
    return STOKER_OK;
}

double random_in(rng *random, interval range)
{
    return range.low + (range.high - range.low) * rng_unit(random);
}

double random_aspect(rng *random, interval range)
{
    return exp(random_in(random, (interval){log(range.low), log(range.high)}));
}

int64_t random_up_to(rng *random, int64_t most)
{
    return (int64_t)rng_below(random, (uint64_t)most + 1);
}

/* By Box and Muller's method. */
void random_normals(rng *random, float out[2])
{
    uint64_t bits = rng_bits(random);
    float radius = sqrtf(-2 * logf((float)((int32_t)(bits >> 40) + 1) * 0x1p-24F));
    float angle = (float)(int32_t)(bits & 0xffffff) * (float)(2 * M_PI * 0x1p-24);
    out[0] = radius * cosf(angle);
    out[1] = radius * sinf(angle);
}

interpolation choose_filter(const image_step *step, rng *random)
{
    if (step->interpolation == LANCZOS_INTERPOLATION)
        return LANCZOS;
    if (step->interpolation != RANDOM_INTERPOLATION)
        return (interpolation)step->interpolation;
    return rng_below(random, 2) ? BICUBIC : BILINEAR;
}
