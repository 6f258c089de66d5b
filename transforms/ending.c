#include "transforms/ending.h"

#include "base/error.h"

static const option normalize_options[] = {
    {"mean", OPTION_VALUE, offsetof(ending, mean), .required = true,
     .help = "one number, or one for each channel of an image"},
    {"std", OPTION_VALUE, offsetof(ending, std), .required = true,
     .help = "the standard deviation, written as `mean` is"},
    {0},
};

static const step_syntax normalize_syntax = {
    "normalize",
    "Gives (x - mean) / std. An image's x is from 0 to 1, and any other array's is as stored. Only "
    "`output` and `random_erasing` may follow.",
    normalize_options};

static const option output_options[] = {
    {"dtype", OPTION_DTYPE, offsetof(ending, dtype),
     .help = "`float32`, `float16` or `bfloat16`; for an image also `uint8`, and for an array "
             "`float64`, `int32` or `int64`; for a mask any integer type. Without it the type "
             "stays, or is `float32` after "
             "`normalize`"},
    {"layout", OPTION_CHOICE, offsetof(ending, layout), "hwc",
     "`hwc`, or `chw` for an image with its channels first", .words = "hwc|chw"},
    {0},
};

static const step_syntax output_syntax = {
    "output",
    "Sets an image's or an array's type in the batch. An image as floats is from 0 to 1, unless it "
    "is normalized.",
    output_options};

const step_syntax *ending_steps(size_t position)
{
    static const step_syntax *const steps[] = {&normalize_syntax, &output_syntax, NULL};
    return steps[position];
}

bool is_ending_step(const value *item)
{
    return step_find(ending_steps, item) != NULL;
}

stoker_status ending_read(ending *end, const value *item, stoker_error *err)
{
    const step_syntax *syntax;
    TRY(step_read(item, "array step", ending_steps, &syntax, end, err));
    const value **seen = syntax == &normalize_syntax ? &end->normalize : &end->output;
    if (*seen)
        return FAIL_AT(item, err, "there is more than one %s; merge them", step_name(item));
    *seen = item;
    return STOKER_OK;
}

stoker_dtype ending_dtype(const ending *end, stoker_dtype input)
{
    if (end->dtype)
        return end->dtype;
    return end->normalize ? STOKER_FLOAT32 : input;
}
