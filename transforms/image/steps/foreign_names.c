#include "transforms/image/steps/foreign_names.h"

#include <ctype.h>

#include "base/error.h"
#include "base/sizes.h"
#include "transforms/step_list.h"

#define USE_OUTPUT "end the list with `output: {dtype: float32, layout: chw}`"
#define FOR_BATCHES "it works on whole batches, so move it to `batch_transforms`"

/* The nearest known name would mislead for these. */
static const char *const advice[][2] = {
    {"randomhorizontalflip", "write `random_flip`"},
    {"randomverticalflip", "write `random_flip: {direction: vertical}`"},
    {"randomapply", "give the step itself a `p`, or put several in one choice of `one_of`"},
    {"randomchoice", "write `one_of`"},
    {"totensor", USE_OUTPUT},
    {"piltotensor", USE_OUTPUT},
    {"toimage", USE_OUTPUT},
    {"todtype", USE_OUTPUT},
    {"mixup", FOR_BATCHES},
    {"cutmix", FOR_BATCHES},
    {"mixuporcutmix", FOR_BATCHES},
};

/* In snake case or in camel case. */
static bool spells(const char *name, const char *letters)
{
    for (; *name; name++)
        if (*name != '_' && tolower((unsigned char)*name) != *letters++)
            return false;
    return !*letters;
}

stoker_status refuse_foreign_name(const value *item, stoker_error *err)
{
    const char *name = step_name(item);
    for (size_t i = 0; name && i < COUNT_OF(advice); i++)
        if (spells(name, advice[i][0]))
            return FAIL_AT(item, err, "unknown image step '%s'; %s", name, advice[i][1]);
    return STOKER_OK;
}
