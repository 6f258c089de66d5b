/* No config crashes: it gives a batch, or a message. SHOW_CONFIGS=1 prints each before its try. */
#include <string.h>

#include "base/random.h"
#include "test/support/any_config.h"
#include "test/support/support.h"

static bool takes_steps(const char *field)
{
    return !strstr(" empty half wide complex ", text(" %s ", field));
}

static int count_fields_that_take(const char *before, const char *step, const char *after)
{
    int count = 0;
    for (const char *const *field = any_field_names; *field; field++) {
        stoker_status status =
            any_config_try(text("transforms.%s=%s%s%s\n", *field, before, step, after), &err);
        require(status != STOKER_OK || takes_steps(*field));
        require(status == STOKER_OK || strstr(err.message, *field) ||
                status == STOKER_ERROR_UNSUPPORTED);
        count += status == STOKER_OK;
    }
    return count;
}

/* Where any_step's own guess suits no field. NULL if the dataset lacks what the step needs. */
static const char *working_use_of(const char *step)
{
#define FEATURES "mono, resample: 16000, fixed_length: 800, log_mel"
    static const char *const uses[][2] = {{"{channel:", "channel: 0"},
                                          {"{log_mel:", FEATURES},
                                          {"{spec_augment:", FEATURES ", spec_augment"},
                                          {"{drop_text:", "drop_text: {p: 0.5}"},
                                          {"{iou_crop:", NULL},
                                          {"{clip:", NULL}};
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
        if (strncmp(step, uses[i][0], strlen(uses[i][0])) == 0)
            return uses[i][1];
    return step;
}

START_TEST(every_step_meets_every_kind_of_field)
{
    any_config_prepare();
    int number = 0;
    for (const char *step; (step = any_step(number)); number++) {
        const char *use = working_use_of(step);
        step = use ? use : step;
#ifndef HAVE_SNDFILE
        if (strstr(step, "mono") || strstr(step, "resample") || strstr(step, "fixed_length") ||
            strstr(step, "channel") || strstr(step, "speed"))
            continue;
#endif
        int takers = count_fields_that_take("[", step, "]") +
                     count_fields_that_take("[", step, ", center_crop: 2]");
        ck_assert_msg(takers > 0 || !use, "no field takes %s", step);
        count_fields_that_take("{follow: pixels, steps: [", step, "]}");
    }
    ck_assert_int_gt(number, 30);
    ck_assert_int_eq(count_fields_that_take("[", "lowercase", "]"), 0);
    assert_fails(any_config_try("transforms.text=[lowercase]", &err), STOKER_ERROR_CONFIG,
                 "transforms.text.0: unknown text step 'lowercase'");
}
END_TEST

START_TEST(random_configs_give_a_batch_or_a_message)
{
    rng r = {_i};
    int kept = 0;
    any_config_prepare();
    for (int round = 0; round < 20; round++) {
        uint64_t choices[32];
        for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
            choices[i] = rng_bits(&r);
        kept += any_config_explore((span){(const uint8_t *)choices, sizeof choices});
    }
    ck_assert_int_gt(kept, 20);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_step_meets_every_kind_of_field);
    tcase_add_loop_test(tests, random_configs_give_a_batch_or_a_message, 0, 4);
}
