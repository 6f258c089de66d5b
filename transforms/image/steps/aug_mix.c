/* AugMix: a weighted sum of the image and of a few chains of operations on it. */
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/batch/beta.h"
#include "transforms/image/steps/operations.h"

enum { BINS = 10, MAX_WIDTH = 100, USUAL_MAX_DEPTH = 3, ENHANCEMENTS = 4 };
#define KEPT_BYTES (8 * MIB)

static const option aug_mix_options[] = {
    {"severity", OPTION_INT, IN_STEP(policy.bins), "3",
     "how many of the 10 magnitudes, from the weakest up, it draws from", .min = 1, .max = BINS},
    {"mixture_width", OPTION_INT, IN_STEP(policy.chains), "3", "how many chains are mixed",
     .min = 1, .max = MAX_WIDTH},
    {"chain_depth", OPTION_INT, IN_STEP(policy.ops), "-1",
     "how many operations a chain has; -1 draws a number from 1 to 3", .min = -1, .max = 100},
    {"alpha", OPTION_REAL, IN_STEP(amount), "1",
     "of the Beta and Dirichlet distributions that give the weights", .min = 1e-6, .max = 1e6},
    {"all_ops", OPTION_BOOL, IN_STEP(policy.enhances), "true",
     "also change brightness, saturation, contrast and sharpness"},
    INTERPOLATION_OPTION("bilinear"),
    FILL_OPTION("0"),
    P_OPTION("1"),
    {0},
};

/* torchvision runs AugMix on tensors, whose bilinear warps fade an image's edge into the fill. A
 * border of one pixel does the same. */
static stoker_status warp_with_soft_edge(const image_step *step, workpiece *work, affine_map map,
                                         stoker_error *err)
{
    extent size = view_size(&work->view);
    map.x0 += 1 - map.xx - map.xy;
    map.y0 += 1 - map.yx - map.yy;
    TRY(view_crop(&work->view, (region){-1, -1, size.width + 2, size.height + 2}, step->fill, err));
    TRY(warp(work, map, BILINEAR, step->fill, err));
    return view_crop(&work->view, (region){1, 1, size.width, size.height}, step->fill, err);
}

static operation choose_operation(const image_step *step, rng *random)
{
    int left_out = step->policy.enhances ? 0 : ENHANCEMENTS;
    int drawn = (int)rng_below(random, SHARED_OPERATIONS - left_out);
    return (operation)(drawn < BRIGHTNESS ? drawn : drawn + left_out);
}

static stoker_status perform_any(const image_step *step, workpiece *work, rng *random,
                                 stoker_error *err)
{
    extent size = view_size(&work->view);
    strengths most = {0.3, (double)size.width / 3, (double)size.height / 3, 30, 0.9, 4};
    operation op = choose_operation(step, random);
    double bin = (double)random_up_to(random, step->policy.bins - 1);
    double amount = binned_amount(op, most, bin, BINS, random_sign(random));
    if (op == POSTERIZE) /* which starts from 4 bits here */
        amount -= 4;
    if (op == SOLARIZE) /* a tensor is compared in single precision */
        amount = (float)amount;
    if (!operation_warps(op))
        return operation_perform(step, work, op, amount, random, err);
    if (amount == 0)
        return STOKER_OK;
    affine_map map = operation_map(op, amount, size);
    interpolation filter = choose_filter(step, random);
    return filter == BILINEAR && op != SHIFT_X && op != SHIFT_Y
               ? warp_with_soft_edge(step, work, map, err)
               : warp(work, map, filter, step->fill, err);
}

/* The sums so far, and the image that each chain starts from. */
typedef struct mixture {
    float *sums;
    picture original;
    size_t count;
} mixture;

static void add_weighted(float *restrict sums, const uint8_t *restrict levels, size_t count,
                         float weight)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += weight * (float)levels[i];
}

/* Like torchvision, it rounds down. */
static void write_levels(uint8_t *restrict levels, const float *restrict sums, size_t count)
{
    for (size_t i = 0; i < count; i++)
        levels[i] = (uint8_t)(int32_t)sums[i];
}

static stoker_status begin_mixture(workpiece *work, float weight, mixture *m, stoker_error *err)
{
    buffer *memory = &work->spare;
    TRY(view_pixels(&work->view, &m->original, err));
    m->count = (size_t)(m->original.stride * m->original.height);
    if (!buffer_reserve(memory, m->count * (sizeof(float) + 1) + ROW_SLACK))
        return FAIL_MEMORY(err);
    m->sums = memset(memory->data, 0, m->count * sizeof(float));
    m->original.data = memcpy(m->sums + m->count, m->original.data, m->count);
    add_weighted(m->sums, m->original.data, m->count, weight);
    return STOKER_OK;
}

/* Leaves the chain's result in `end`. */
static stoker_status run_chain(const image_step *step, workpiece *work, picture original,
                               rng *random, picture *end, stoker_error *err)
{
    image_input input = image_input_from_picture(original);
    view_begin(&work->view, &input);
    int64_t depth =
        step->policy.ops > 0 ? step->policy.ops : 1 + random_up_to(random, USUAL_MAX_DEPTH - 1);
    for (int64_t i = 0; i < depth; i++)
        TRY(perform_any(step, work, random, err));
    return view_pixels(&work->view, end, err);
}

static stoker_status apply_aug_mix(const image_step *step, workpiece *work, rng *random,
                                   stoker_error *err)
{
    double kept = rng_symmetric_beta(random, step->amount), shares[MAX_WIDTH];
    rng_symmetric_dirichlet(random, step->amount, step->policy.chains, shares);
    mixture m;
    TRY(begin_mixture(work, (float)kept, &m, err));
    picture end = m.original;
    for (int64_t i = 0; i < step->policy.chains; i++) {
        TRY(run_chain(step, work, m.original, random, &end, err));
        add_weighted(m.sums, end.data, m.count, (float)((1 - kept) * shares[i]));
    }
    write_levels(end.data, m.sums, m.count);
    if (work->spare.capacity > KEPT_BYTES)
        buffer_free(&work->spare);
    return STOKER_OK;
}

const image_step_type aug_mix_steps[] = {
    {{"aug_mix",
      "torchvision's AugMix: a random blend of the image and of a few chains of operations on it. "
      "Nothing can follow it.",
      aug_mix_options, .is_random = true},
     apply_aug_mix,
     configure_fill,
     .blends_places = true},
    {{0}},
};
