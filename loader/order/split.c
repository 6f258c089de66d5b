#include "loader/order/split.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

typedef struct split_options {
    double validation;
    int part;
    int64_t seed, folds, fold;
} split_options;

const option split_table[] = {
    {"validation", OPTION_REAL, offsetof(split_options, validation), NULL,
     "the fraction of the samples that is held out, such as 0.05", .max = 1},
    {"folds", OPTION_INT, offsetof(split_options, folds), NULL,
     "in place of `validation`: the number of equal parts, of which one is held out", .min = 2,
     .max = 1 << 30},
    {"fold", OPTION_INT, offsetof(split_options, fold), NULL,
     "with `folds`: the part that is held out, from 0", .max = 1 << 30},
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

/* Where in its run the held-out fold lies. In a last, short run that may be past the end. */
static int64_t place_of_fold(const split *s, int64_t run)
{
    return (s->fold + (int64_t)scale_bits(derive_seed(s->key, run), s->folds)) % s->folds;
}

static stoker_status read_folds(const value *v, const split_options *o, split *s, stoker_error *err)
{
    if (value_get(v, "validation"))
        return FAIL_AT(v, err, "`folds` decide how much is held out; remove `validation`");
    if (!value_get(v, "fold") || o->fold >= o->folds)
        return FAIL_AT(v, err, "set `fold` to the one that is held out, from 0 to %" PRId64,
                       o->folds - 1);
    if (s->samples < o->folds)
        return FAIL_AT(v, err, "%" PRId64 " samples are too few for %" PRId64 " folds", s->samples,
                       o->folds);
    s->folds = o->folds;
    s->fold = o->fold;
    int64_t runs = s->samples / s->folds;
    s->held_out = runs + (place_of_fold(s, runs) < s->samples % s->folds);
    return STOKER_OK;
}

static stoker_status read_fraction(const value *v, const split_options *o, split *s,
                                   stoker_error *err)
{
    if (value_get(v, "fold") || !value_get(v, "validation"))
        return FAIL_AT(v, err, "expected {validation: 0.05}, or {folds: 5, fold: 0}");
    if (o->validation == 0 || o->validation == 1)
        return FAIL_AT(value_get(v, "validation"), err,
                       "%g leaves one part empty; give a fraction between 0 and 1", o->validation);
    if (s->samples < 2)
        return FAIL_AT(v, err, "a dataset of one sample cannot be split");
    s->held_out = clamp_i64(llround(o->validation * (double)s->samples), 1, s->samples - 1);
    return STOKER_OK;
}

stoker_status split_read(const value *v, int64_t *samples, split *out, stoker_error *err)
{
    split_options o = {0};
    if (!v)
        return STOKER_OK;
    if (v->type != VALUE_MAP)
        return FAIL_AT(v, err, "expected a map such as {validation: 0.05}");
    TRY(options_read(split_table, v, &o, err));
    split s = {derive_seed(o.seed, 0), *samples, .part = o.part};
    TRY((o.folds ? read_folds : read_fraction)(v, &o, &s, err));
    *out = s;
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

static int64_t fold_sample(const split *s, int64_t k)
{
    if (s->part == SPLIT_VALIDATION)
        return k * s->folds + place_of_fold(s, k);
    int64_t run = k / (s->folds - 1), place = k % (s->folds - 1);
    return run * s->folds + place + (place >= place_of_fold(s, run));
}

int64_t split_sample(const split *s, int64_t k)
{
    if (s->folds)
        return fold_sample(s, k);
    if (s->part == SPLIT_VALIDATION)
        return held_out_of(s, k);
    /* The last run that has no more than k training samples before it. */
    int64_t run = mul_div_up(k + 1, s->held_out, split_length(s)) - 1;
    return k + run + (k + run >= held_out_of(s, run));
}
