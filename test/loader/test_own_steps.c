/* Users' own transforms, views of a field, and the fork hooks. */
#include <string.h>
#include <unistd.h>

#include "test/support/toy.h"

static int opened, closed;
static char last_options[64];

static stoker_status count_open(void *user, stoker_step *step, stoker_error *error)
{
    (void)user;
    if (strcmp(step->options, "\"refuse\"") == 0)
        return stoker_fail(error, STOKER_ERROR_CONFIG, "not with %s", step->inputs[0]->name);
    strncpy(last_options, step->options, sizeof last_options - 1);
    opened++;
    return STOKER_OK;
}

static void count_close(void *state)
{
    (void)state;
    closed++;
}

/* Doubles the toy's number, and puts the step's seed in place of the sample's. */
static stoker_status twice(void *state, const stoker_tensor *input, stoker_sample *output,
                           stoker_error *error)
{
    (void)state;
    const int64_t *in = input->data;
    if (in[0] == 99)
        return stoker_fail(error, STOKER_ERROR_DATA, "too large");
    int64_t out[3] = {2 * in[0], (int64_t)stoker_sample_seed(output), stoker_sample_epoch(output)};
    memcpy(stoker_sample_data(output, 0), out, sizeof out);
    return STOKER_OK;
}

static stoker_status open_spell(void *user, stoker_step *step, stoker_error *error)
{
    static const stoker_field outputs[] = {
        {sizeof(stoker_field), NULL, STOKER_INT32, 1, {STOKER_VARIABLE}},
        {sizeof(stoker_field), "letters", STOKER_INT64}};
    step->outputs = outputs;
    step->output_count = 2;
    return count_open(user, step, error);
}

static stoker_status spell(void *state, const stoker_tensor *input, stoker_sample *output,
                           stoker_error *error)
{
    (void)state, (void)error;
    int32_t *codes = stoker_sample_reserve(output, 0, input->shape[0]);
    for (int64_t i = 0; codes && i < input->shape[0]; i++)
        codes[i] = 1000 + ((const uint8_t *)input->data)[i];
    *(int64_t *)stoker_sample_data(output, 1) = input->shape[0];
    return STOKER_OK;
}

static stoker_status open_summary(void *user, stoker_step *step, stoker_error *error)
{
    static const stoker_field outputs[] = {{sizeof(stoker_field), "x", STOKER_FLOAT64},
                                           {sizeof(stoker_field), "bytes", STOKER_INT64}};
    step->outputs = outputs;
    step->output_count = 2;
    return count_open(user, step, error);
}

/* Replaces x by its number less the batch's first, and tells each row the batch's bytes of text. */
static stoker_status summarise(void *state, const stoker_draft *batch, stoker_error *error)
{
    (void)state;
    const int64_t *x = stoker_draft_get(batch, "x")->data;
    const int64_t *offsets = stoker_draft_get(batch, "meta.text_offsets")->data;
    if (batch->indices[0] == 16)
        return stoker_fail(error, STOKER_ERROR_DATA, "not this one");
    for (int64_t row = 0; row < batch->rows; row++) {
        ((double *)batch->outputs[0])[row] = (double)(x[3 * row] - x[0]);
        ((int64_t *)batch->outputs[1])[row] = offsets[batch->rows];
    }
    return STOKER_OK;
}

static const stoker_transform transforms[] = {
    {sizeof(stoker_transform), NULL, "twice", count_open, twice, NULL, count_close},
    {sizeof(stoker_transform), NULL, "spell", open_spell, spell, NULL, count_close},
    {sizeof(stoker_transform), NULL, "summary", open_summary, NULL, summarise, count_close}};

static stoker_status open_with_steps(stoker_loader **loader, toy *t, const char *options)
{
    stoker_config *config;
    TRY(try_config(&config, t, options));
    for (size_t i = 0; i < sizeof transforms / sizeof *transforms; i++)
        assert_ok(stoker_config_add_transform(config, &transforms[i], &err));
    stoker_status status = stoker_open(loader, config, &err);
    stoker_config_free(config);
    return status;
}

static const int64_t *integers(const stoker_batch *batch, const char *name)
{
    const stoker_tensor *tensor = stoker_batch_get(batch, name);
    require(tensor && tensor->dtype == STOKER_INT64);
    return tensor->data;
}

START_TEST(steps_chain_and_give_the_same_bytes_for_any_workers)
{
    uint64_t digests[2];
    for (int workers = 0; workers < 2; workers++) {
        stoker_loader *loader;
        toy t = {40, .text_scale = 2, .lanes = 2L * _i};
        assert_ok(open_with_steps(&loader, &t,
                                  text("batch_size=8 workers=%d transforms={x:~[twice,~twice:~{k:~"
                                       "1}],~meta.text:~[spell]}",
                                       3 * workers)));
        stoker_batch *batch = next_batch(loader);
        const int32_t *codes = stoker_batch_get(batch, "meta.text")->data;
        for (int64_t row = 0; row < 8; row++) {
            int64_t number = stoker_batch_indices(batch)[row];
            ck_assert_int_eq(integers(batch, "x")[3 * row], 4 * number);
            ck_assert_int_eq(integers(batch, "letters")[row], number % 5 * 2);
            for (int64_t i = 0; i < number % 5 * 2; i++)
                ck_assert_int_eq(*codes++, 1000 + number);
        }
        stoker_batch_release(batch);
        digests[workers] = digest_next(loader, 12);
        stoker_close(loader);
    }
    ck_assert_uint_eq(digests[0], digests[1]);
    ck_assert(opened == 6 && closed == 6);
}
END_TEST

START_TEST(a_step_gets_its_options_as_json)
{
    stoker_loader *loader;
    assert_ok(open_with_steps(&loader, &(toy){4}, "transforms={x:~[twice:~{k:~[1,~a]}]}"));
    ck_assert_str_eq(last_options, "{\"k\": [1, \"a\"]}");
    stoker_close(loader);
}
END_TEST

START_TEST(a_plus_appends_a_step)
{
    static const char *const starts[] = {"", "transforms={x:~[twice]}", "transforms={x:~{from:~x}}",
                                         "transforms={x:~{steps:~[twice]}}"};
    stoker_loader *loader;
    assert_ok(open_with_steps(&loader, &(toy){4},
                              text("batch_size=4 %s transforms.x.+=twice", starts[_i])));
    stoker_batch *batch = next_batch(loader);
    ck_assert_int_eq(integers(batch, "x")[3], _i % 2 ? 4 : 2);
    stoker_batch_release(batch);
    stoker_close(loader);
    assert_fails(try_open(&loader, &(toy){4}, "subset={start:~1} subset.+=1"), STOKER_ERROR_CONFIG,
                 "no list");
}
END_TEST

START_TEST(views_have_seeds_of_their_own_and_take_their_sources_place)
{
    stoker_loader *loader;
    assert_ok(open_with_steps(&loader, &(toy){9},
                              "batch_size=9 transforms={a:~{from:~x,~steps:~[twice]},~b:~{from:~x,~"
                              "steps:~[twice]},~c:~{from:~x}}"));
    stoker_batch *batch = next_batch(loader);
    ck_assert_ptr_null(stoker_batch_get(batch, "x"));
    for (int64_t row = 0; row < 9; row++) {
        const int64_t *a = integers(batch, "a") + 3 * row, *b = integers(batch, "b") + 3 * row;
        ck_assert(a[0] == 2 * row && b[0] == 2 * row && a[1] != b[1]);
        ck_assert_int_eq(integers(batch, "c")[3 * row], row);
    }
    stoker_batch_release(batch);
    stoker_close(loader);
}
END_TEST

START_TEST(a_batch_step_adds_and_replaces_fields)
{
    stoker_loader *loader;
    toy t = {28, .text_scale = 9000}; /* enough to move the slot */
    assert_ok(open_with_steps(&loader, &t,
                              text("batch_size=8 workers=%d batch_transforms=[summary]", 2 * _i)));
    for (int64_t first = 0; first < 28; first += 8) {
        stoker_batch *batch;
        if (first == 16) {
            assert_fails(stoker_next(loader, &batch, &err), STOKER_ERROR_DATA,
                         "batch step 'summary': not this one");
            continue;
        }
        batch = next_batch(loader);
        const stoker_tensor *x;
        int64_t rows = first < 24 ? 8 : 4;
        assert_ok(stoker_batch_expect(batch, "x", STOKER_FLOAT64, 1, &rows, &x, &err));
        for (int64_t row = 0; row < rows; row++) {
            ck_assert(((const double *)x->data)[row] == (double)row);
            ck_assert_int_eq(integers(batch, "bytes")[row],
                             stoker_batch_get(batch, "meta.text")->bytes);
        }
        stoker_batch_release(batch);
    }
    stoker_close(loader);
}
END_TEST

START_TEST(a_steps_error_names_it_and_follows_on_error)
{
    stoker_loader *loader;
    const char *options = "batch_size=100 transforms={x:~[twice]}";
    assert_ok(open_with_steps(&loader, &(toy){100}, options));
    assert_fails(skip_batch(loader), STOKER_ERROR_DATA, "field 'x': step 'twice': too large");
    ck_assert_int_eq(err.sample, 99);
    stoker_close(loader);
    assert_ok(open_with_steps(&loader, &(toy){100}, text("%s on_error=replace", options)));
    assert_ok(skip_batch(loader));
    ck_assert_int_eq(stoker_get_stats(loader)->replaced_samples, 1);
    stoker_close(loader);
}
END_TEST

START_TEST(a_recipe_that_cannot_work_says_what_to_change)
{
    static const char *const cases[][2] = {
        {"transforms={x:~[twice,~twice:~refuse]}", "not with x"},
        {"transforms={x:~[summary]}", "move it to `batch_transforms`"},
        {"batch_transforms=[twice]", "move it to a field of `transforms`"},
        {"transforms={meta.text:~[spell,~twice]}", "it must be the last"},
        {"transforms={y:~[twice]}", "unknown field 'y'"},
        {"transforms={y:~{from:~z}}", "unknown field 'z'"},
        {"transforms={y:~{from:~x,~step:~[]}}", "steps"},
        {"transforms={y:~{from:~x,~fill:~1}}", "`follow`"},
        {"transforms={meta.text:~{follow:~x}}", "no image steps"},
        {"transforms={x:~{follow:~x}}", "lead in a circle"},
        {"transforms={x:~[twice]} start=spawn workers=1", "cannot call your"},
        {"batch_transforms={summary:~1}", "expected a list"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        stoker_loader *loader;
        assert_fails(open_with_steps(&loader, &(toy){4, .text_scale = 1}, cases[i][0]),
                     STOKER_ERROR_CONFIG, cases[i][1]);
    }
    ck_assert_int_eq(opened, closed);
}
END_TEST

typedef struct fork_counts {
    atomic_int before, parents, children;
} fork_counts;

static void count_before(void *user)
{
    ((fork_counts *)user)->before++;
}

static void count_after(void *user, bool in_child)
{
    fork_counts *counts = user;
    (*(in_child ? &counts->children : &counts->parents))++;
}

START_TEST(the_fork_hooks_run_around_the_server_and_each_worker)
{
    fork_counts *counts = shared_memory(sizeof *counts);
    toy t = {4, .hooks = {.user = counts, .before_fork = count_before, .after_fork = count_after}};
    stoker_loader *loader = open_toy(&t, "workers=3");
    await(counts->before == 4 && counts->parents == 4 && counts->children == 4);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, steps_chain_and_give_the_same_bytes_for_any_workers, 0, 2);
    tcase_add_test(tests, a_step_gets_its_options_as_json);
    tcase_add_loop_test(tests, a_plus_appends_a_step, 0, 4);
    tcase_add_test(tests, views_have_seeds_of_their_own_and_take_their_sources_place);
    tcase_add_loop_test(tests, a_batch_step_adds_and_replaces_fields, 0, 2);
    tcase_add_test(tests, a_steps_error_names_it_and_follows_on_error);
    tcase_add_test(tests, a_recipe_that_cannot_work_says_what_to_change);
    tcase_add_test(tests, the_fork_hooks_run_around_the_server_and_each_worker);
}
