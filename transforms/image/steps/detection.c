/* The steps that frame an image for detection. */
#include <math.h>

#include "base/sizes.h"
#include "transforms/image/steps/common.h"
#include "transforms/objects/objects.h"

static const extent random_size = {STOKER_VARIABLE, STOKER_VARIABLE};

static stoker_status predict_random_size(const image_step *step, extent *size, stoker_error *err)
{
    (void)step, (void)err;
    *size = random_size;
    return STOKER_OK;
}

static extent scaled(extent size, double across, double down)
{
    return (extent){max_i64((int64_t)((double)size.width * across), 1),
                    max_i64((int64_t)((double)size.height * down), 1)};
}

/* torchvision rounds down, so the last place is never drawn. */
static int64_t random_place(rng *random, int64_t play)
{
    return (int64_t)((double)play * rng_unit(random));
}

/* ---- letterbox ------------------------------------------------------------------------------- */

static const option letterbox_options[] = {
    SIZE_OPTION, FILL_OPTION("114"), RESIZE_FILTER_OPTION("bilinear"), {0}};

static stoker_status apply_letterbox(const image_step *step, workpiece *work, rng *random,
                                     stoker_error *err)
{
    extent frame = step->size, size = fitted_within(view_size(&work->view), frame);
    TRY(move_resize(work, size, choose_filter(step, random), err));
    region part = {(size.width - frame.width) / 2, (size.height - frame.height) / 2, frame.width,
                   frame.height};
    return move_crop(work, part, PAD_CONSTANT, step->fill, err);
}

/* ---- scale_jitter ---------------------------------------------------------------------------- */

static const option scale_jitter_options[] = {
    SIZE_OPTION,
    {"scale", OPTION_VALUE, UNREAD(scale), "[0.1, 2]",
     "the least and the most enlargement, from the size that just fits within `size`"},
    RESIZE_FILTER_OPTION("bilinear"),
    {0},
};

static stoker_status configure_scale_jitter(image_step *step, const step_options *options,
                                            stoker_error *err)
{
    step->scale = (interval){0.1, 2};
    step->leaves_size_random = true;
    TRY(configure_size(step, options, err));
    return read_interval(options->scale, 0.001, 100, &step->scale, err);
}

static stoker_status apply_scale_jitter(const image_step *step, workpiece *work, rng *random,
                                        stoker_error *err)
{
    extent size = view_size(&work->view);
    double factor = fmin((double)step->size.width / (double)size.width,
                         (double)step->size.height / (double)size.height) *
                    random_in(random, step->scale);
    size = scaled(size, factor + 1e-12, factor + 1e-12); /* so that a scale of 1 fills `size` */
    TRY(extent_check(size, err));
    return move_resize(work, size, choose_filter(step, random), err);
}

/* ---- zoom_out -------------------------------------------------------------------------------- */

static const option zoom_out_options[] = {
    {"scale", OPTION_VALUE, UNREAD(scale), "[1, 4]",
     "the least and the most that the canvas's sides are times the image's"},
    FILL_OPTION("0"),
    P_OPTION("0.5"),
    {0},
};

static stoker_status configure_zoom_out(image_step *step, const step_options *options,
                                        stoker_error *err)
{
    step->scale = (interval){1, 4};
    step->leaves_size_random = true;
    TRY(read_interval(options->scale, 1, 100, &step->scale, err));
    return configure_fill(step, options, err);
}

static double most_growth(extent size)
{
    return fmin(sqrt((double)MAX_IMAGE_PIXELS / (double)(size.width * size.height)),
                (double)MAX_IMAGE_SIDE / (double)max_i64(size.width, size.height));
}

static stoker_status apply_zoom_out(const image_step *step, workpiece *work, rng *random,
                                    stoker_error *err)
{
    extent size = view_size(&work->view);
    double factor = fmin(random_in(random, step->scale), most_growth(size));
    extent canvas = scaled(size, factor, factor);
    int64_t left = random_place(random, canvas.width - size.width);
    int64_t top = random_place(random, canvas.height - size.height);
    return move_crop(work, (region){-left, -top, canvas.width, canvas.height}, PAD_CONSTANT,
                     step->fill, err);
}

/* ---- iou_crop -------------------------------------------------------------------------------- */

enum { MOST_ROUNDS = 100 }; /* where torchvision could go on for ever */

static const option iou_crop_options[] = {
    {"scale", OPTION_VALUE, UNREAD(scale), "[0.3, 1]",
     "the least and the most of each side to keep"},
    {"ratio", OPTION_VALUE, UNREAD(ratio), "[0.5, 2]",
     "the least and the most width to height of that part"},
    {"overlaps", OPTION_VALUE, UNREAD(overlaps), "[0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]",
     "one of these is drawn, as the IoU that some box must have with the part; 1 keeps all"},
    {"trials", OPTION_INT, IN_STEP(iou.trials), "40",
     "how many parts are tried before another overlap is drawn", .min = 1, .max = 1000},
    P_OPTION("1"),
    {0},
};

static stoker_status read_overlaps(image_step *step, const value *v, stoker_error *err)
{
    static const double usual[] = {0, 0.1, 0.3, 0.5, 0.7, 0.9, 1};
    step->iou.count = v ? value_list_count(v) : COUNT_OF(usual);
    if (step->iou.count < 1 || step->iou.count > COUNT_OF(step->iou.overlaps))
        return FAIL_AT(v, err, "expected from 1 to %zu numbers", COUNT_OF(step->iou.overlaps));
    for (size_t i = 0; i < step->iou.count; i++) {
        if (v)
            TRY(value_to_real(value_list_at(v, i), 0, 1, &step->iou.overlaps[i], err));
        else
            step->iou.overlaps[i] = usual[i];
    }
    return STOKER_OK;
}

static stoker_status configure_iou_crop(image_step *step, const step_options *options,
                                        stoker_error *err)
{
    step->scale = (interval){0.3, 1};
    step->ratio = (interval){0.5, 2};
    step->leaves_size_random = true;
    TRY(read_interval(options->scale, 0.001, 1, &step->scale, err));
    TRY(read_interval(options->ratio, 0.001, 1000, &step->ratio, err));
    return read_overlaps(step, options->overlaps, err);
}

static float overlap_of(box b, region part)
{
    float width = fminf(b.x1, (float)(part.left + part.width)) - fmaxf(b.x0, (float)part.left);
    float height = fminf(b.y1, (float)(part.top + part.height)) - fmaxf(b.y0, (float)part.top);
    float shared = width * height;
    return shared / ((b.x1 - b.x0) * (b.y1 - b.y0) + (float)(part.width * part.height) - shared);
}

static bool try_part(const image_step *step, extent size, const box *boxes, size_t count,
                     double least, rng *random, region *part)
{
    double across = random_in(random, step->scale), down = random_in(random, step->scale);
    extent kept = scaled(size, across, down);
    double aspect = (double)kept.width / (double)kept.height;
    if (aspect < step->ratio.low || aspect > step->ratio.high)
        return false;
    int64_t left = random_place(random, size.width - kept.width);
    *part =
        (region){left, random_place(random, size.height - kept.height), kept.width, kept.height};
    for (size_t i = 0; i < count; i++)
        if (centre_lies_in(boxes[i], *part) && overlap_of(boxes[i], *part) >= least)
            return true;
    return false;
}

static stoker_status apply_iou_crop(const image_step *step, workpiece *work, rng *random,
                                    stoker_error *err)
{
    const box *boxes;
    size_t count;
    region part;
    TRY(boxes_in_view(work->context, work->geometry, &boxes, &count, err));
    for (int round = 0; count > 0 && round < MOST_ROUNDS; round++) {
        double least = step->iou.overlaps[rng_below(random, step->iou.count)];
        if (least >= 1)
            break;
        for (int64_t trial = 0; trial < step->iou.trials; trial++)
            if (try_part(step, view_size(&work->view), boxes, count, least, random, &part))
                return move_crop_by_centres(work, part, err);
    }
    return STOKER_OK;
}

const image_step_type detection_steps[] = {
    {{"letterbox",
      "Resizes an image, keeping its aspect, until it just fits within `size`, and pads it to that "
      "size on both sides.",
      letterbox_options},
     apply_letterbox,
     configure_canvas,
     predict_own_size},
    {{"scale_jitter", "Resizes an image by a random factor, keeping its aspect.",
      scale_jitter_options, .is_random = true},
     apply_scale_jitter,
     configure_scale_jitter,
     predict_random_size},
    {{"zoom_out", "Puts an image at a random place on a larger canvas.", zoom_out_options,
      .needs_keys = true, .is_random = true},
     apply_zoom_out,
     configure_zoom_out,
     predict_random_size},
    {{"iou_crop",
      "Keeps a random part of an image that overlaps one of its boxes enough. Boxes whose centres "
      "lie outside it leave.",
      iou_crop_options, .needs_keys = true, .is_random = true},
     apply_iou_crop,
     configure_iou_crop,
     predict_random_size},
    {{0}},
};
