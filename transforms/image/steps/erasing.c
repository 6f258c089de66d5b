/* random_erasing, the one step that also works on an image's final values. */
#include <math.h>
#include <string.h>

#include "base/half.h"
#include "base/text/numbers.h"
#include "transforms/image/steps/common.h"

enum { ATTEMPTS = 10 };

static const option random_erasing_options[] = {
    P_OPTION("0.5"),
    {"scale", OPTION_VALUE, UNREAD(scale), "[0.02, 0.33]",
     "the least and the most of the image's area to erase"},
    {"ratio", OPTION_VALUE, UNREAD(ratio), "[0.3, 3.3]",
     "the least and the most height to width of that part"},
    {"value", OPTION_VALUE, UNREAD(fill), "0",
     "a number, one for each channel, or `random` for noise. After `normalize` or a float `output` "
     "it is written as it is, and noise is standard normal. Before them it is a level from 0 to "
     "255, and noise is uniform"},
    {0},
};

static stoker_status read_values(image_step *step, const value *v, stoker_error *err)
{
    double values[RGB], most = step->on_values ? 60000 : 255;
    TRY(read_per_channel(v, step->channels, step->on_values ? -most : 0, most, values, err));
    for (int c = 0; c < RGB; c++) {
        if (!step->on_values && values[c] != floor(values[c]))
            return FAIL_AT(v, err,
                           "pixels are whole levels from 0 to 255 here; give such a level, or move "
                           "random_erasing after normalize");
        step->values[c] = (float)values[c];
    }
    return STOKER_OK;
}

static stoker_status configure_erasing(image_step *step, const step_options *options,
                                       stoker_error *err)
{
    step->scale = (interval){0.02, 0.33};
    step->ratio = (interval){0.3, 3.3};
    TRY(read_interval(options->scale, 0, 1, &step->scale, err));
    TRY(read_interval(options->ratio, 0.001, 1000, &step->ratio, err));
    const value *v = options->fill;
    step->noise = v && v->type == VALUE_TEXT && strcmp(v->text, "random") == 0;
    if (!v || step->noise)
        return STOKER_OK;
    double number;
    if (v->type == VALUE_TEXT && !parse_real(v->text, &number))
        return FAIL_AT(v, err, "expected a number, or `random` for noise; got '%s'", v->text);
    return read_values(step, v, err);
}

/* Empty if no attempt fits. */
static region choose_part(const image_step *step, extent size, rng *random)
{
    double whole = (double)size.width * (double)size.height;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double area = whole * random_in(random, step->scale);
        double tallness = random_aspect(random, step->ratio);
        region part = {.width = llrint(sqrt(area / tallness)),
                       .height = llrint(sqrt(area * tallness))};
        if (part.width < size.width && part.height < size.height) {
            part.top = random_up_to(random, size.height - part.height);
            part.left = random_up_to(random, size.width - part.width);
            return part;
        }
    }
    return (region){0};
}

/* Sets `count` values, `step` apart from the one numbered `at`. */
static inline void set_values(raster image, int64_t at, int64_t step, int64_t count, float number)
{
    if (image.dtype == STOKER_FLOAT32) {
        for (int64_t i = 0; i < count; i++)
            ((float *)image.data)[at + i * step] = number;
    } else if (image.dtype == STOKER_UINT8) {
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)image.data)[at + i * step] = (uint8_t)number;
    } else {
        uint16_t bits =
            image.dtype == STOKER_FLOAT16 ? float16_from(number) : bfloat16_from(number);
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)image.data)[at + i * step] = bits;
    }
}

static void set_noise(raster image, int64_t at, int64_t step, int64_t count, rng *random)
{
    float pair[2] = {0};
    for (int64_t i = 0; i < count; i++) {
        if (image.dtype == STOKER_UINT8)
            pair[i % 2] = (float)random_up_to(random, 255);
        else if (i % 2 == 0)
            random_normals(random, pair);
        set_values(image, at + i * step, step, 1, pair[i % 2]);
    }
}

static void erase_part(const image_step *step, raster image, region part, rng *random)
{
    int64_t pixel_step = image.planar ? 1 : image.channels;
    int64_t channel_step = image.planar ? image.size.width * image.size.height : 1;
    for (int64_t y = part.top; y < part.top + part.height; y++) {
        for (int c = 0; c < image.channels; c++) {
            int64_t at = (y * image.size.width + part.left) * pixel_step + c * channel_step;
            if (step->noise)
                set_noise(image, at, pixel_step, part.width, random);
            else
                set_values(image, at, pixel_step, part.width, step->values[c]);
        }
    }
}

static void erase_randomly(const image_step *step, raster image, rng *random)
{
    erase_part(step, image, choose_part(step, image.size, random), random);
}

static stoker_status apply_erasing(const image_step *step, workpiece *work, rng *random,
                                   stoker_error *err)
{
    picture p;
    TRY(view_pixels(&work->view, &p, err));
    erase_randomly(step, (raster){p.data, {p.width, p.height}, p.channels, STOKER_UINT8}, random);
    return STOKER_OK;
}

const image_step_type erasing_steps[] = {
    {{"random_erasing", "Overwrites a random rectangle. It may also come after `normalize`.",
      random_erasing_options, .is_random = true},
     apply_erasing,
     configure_erasing,
     .apply_to_values = erase_randomly},
    {{0}},
};
