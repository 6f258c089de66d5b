#include "loader/order/split.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

typedef struct split_options {
    double validation;
    int part;
    int64_t seed;
} split_options;

const option split_table[] = {
    {"validation", OPTION_REAL, offsetof(split_options, validation), NULL,
     "the fraction of the samples that is held out, such as 0.05", true, .max = 1},
    {"part", OPTION_CHOICE, offsetof(split_options, part), "train",
     "the part to read, with no other change; prefer the top-level `part`",
     .words = "train|validation"},
    {"seed", OPTION_INT, offsetof(split_options, seed), "0",
     "decides which samples are held out; the top-level `seed` does not", .min = -0x1p63,
     .max = 0x1p63},
    {0}};

static int64_t split_length(const split *s)
{
    return s->part == SPLIT_VALIDATION ? s->held_out : s->samples - s->held_out;
}

stoker_status split_read(const value *v, int64_t *samples, split *out, stoker_error *err)
{
    split_options o = {0};
    if (!v)
        return STOKER_OK;
    if (v->type != VALUE_MAP)
        return FAIL_AT(v, err, "expected a map such as {validation: 0.05}");
    TRY(options_read(split_table, v, &o, err));
    if (o.validation == 0 || o.validation == 1)
        return FAIL_AT(value_get(v, "validation"), err,
                       "%g leaves one part empty; give a fraction between 0 and 1", o.validation);
    if (*samples < 2)
        return FAIL_AT(v, err, "a dataset of one sample cannot be split");
    int64_t held_out = clamp_i64(llround(o.validation * (double)*samples), 1, *samples - 1);
    *out = (split){derive_seed(o.seed, 0), *samples, held_out, o.part};
    *samples = split_length(out);
    return STOKER_OK;
}

static int64_t run_start(const split *s, int64_t run)
{
    return mul_div(run, s->samples, s->held_out);
}

static int64_t held_out_of(const split *s, int64_t run)
{
    int64_t start = run_start(s, run);
    return start + (int64_t)scale_bits(derive_seed(s->key, run), run_start(s, run + 1) - start);
}

int64_t split_sample(const split *s, int64_t k)
{
    if (s->part == SPLIT_VALIDATION)
        return held_out_of(s, k);
    /* The last run that has no more than k training samples before it. */
    int64_t run = mul_div_up(k + 1, s->held_out, split_length(s)) - 1;
    return k + run + (k + run >= held_out_of(s, run));
}
