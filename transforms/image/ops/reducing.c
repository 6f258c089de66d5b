#include "transforms/image/ops/reducing.h"

#include "base/system/clock.h"

/* The nearest pixel is asked for so that pixels are not blended. */
static bool allows(axis_map axis, int halvings)
{
    return axis.filter != NEAREST && axis.length >= axis.scaled << halvings;
}

stoker_status resample_reducing(resampler *r, const image_input *input, axis_map x, axis_map y,
                                resample_target target, stoker_error *err)
{
    int halvings = input->file.most_halvings;
    while (halvings > 0 && !(allows(x, halvings) && allows(y, halvings)))
        halvings--;
    if (halvings == 0)
        return resample(r, input, x, y, target, err);
    if (!input->options.may_reduce) {
        int64_t start = clock_now();
        stoker_status status = resample(r, input, x, y, target, err);
        tally_add(input->options.tally, TALLY_REDUCIBLE_TIME, clock_now() - start);
        return status;
    }
    image_input reduced = *input;
    extent overhang = image_input_reduce(&reduced, halvings);
    x.offset += overhang.width;
    y.offset += overhang.height;
    x.halvings = y.halvings = halvings;
    return resample(r, &reduced, x, y, target, err);
}
