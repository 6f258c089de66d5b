/* Buckets and packs as an order: nothing is lost or repeated, however a job is cut up. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/random.h"
#include "base/sizes.h"
#include "test/support/documents.h"

enum { MAX_DOCUMENTS = 90, LONGEST = 60, MAX_GROUPS = 8192, MAX_RANKS = 4, STATE_SIZE = 1024 };
enum { BUCKETS, BEST_FIT, SPLIT, KINDS };

typedef struct recipe {
    documents data;
    int kind;
    int64_t capacity;
    char options[256];
} recipe;

static recipe random_recipe(rng *r, int kind)
{
    recipe c = {{10 + (int64_t)rng_below(r, MAX_DOCUMENTS - 10), LONGEST, rng_bits(r)}, kind};
    int window = 1 + (int)rng_below(r, 40);
    c.capacity = (kind == BUCKETS ? LONGEST : 2) + (int64_t)rng_below(r, 70);
    snprintf(c.options, sizeof c.options, "shuffle=%d seed=%d %s", rng_below(r, 4) > 0,
             (int)rng_below(r, 100),
             kind == BUCKETS
                 ? text("bucket.budget=%ld bucket.window=%d", (long)c.capacity, window)
                 : text("pack.length=%ld pack.window=%d pack.method=%s", (long)c.capacity, window,
                        kind == SPLIT ? "split" : "best_fit"));
    return c;
}

/* What the ranks of a job have given, group by group and token by token. */
typedef struct record {
    uint64_t groups[MAX_GROUPS];
    int count;
    int inputs[MAX_DOCUMENTS][LONGEST], rows[MAX_DOCUMENTS];
    int64_t cells, padding;
} record;

static void note_token(record *seen, int64_t token)
{
    seen->inputs[token / TOKENS_APART - 1][token % TOKENS_APART]++;
}

static void note_bucket(record *seen, const recipe *c, const stoker_batch *batch)
{
    const stoker_tensor *tokens = stoker_batch_get(batch, "tokens");
    const stoker_tensor *seeds = stoker_batch_get(batch, "seed");
    const int64_t *lengths = stoker_batch_get(batch, "tokens_lengths")->data;
    int64_t rows = stoker_batch_rows(batch), width = tokens->shape[1];
    require(rows * width <= c->capacity);
    if (!stoker_batch_valid(batch)[0]) {
        require(rows == 1 && stoker_batch_indices(batch)[0] == -1);
        return;
    }
    for (int64_t row = 0; row < rows; row++) {
        int64_t index = stoker_batch_indices(batch)[row];
        require(lengths[row] == document_length(&c->data, index));
        for (int64_t i = 0; i < width; i++) {
            int64_t token = ((int64_t *)tokens->data)[row * width + i];
            require(token == (i < lengths[row] ? document_token(index, i) : 0));
            if (token)
                note_token(seen, token);
        }
        seen->rows[index]++;
        seen->cells += width;
        seen->padding += width - lengths[row];
    }
    seen->groups[seen->count++] =
        XXH3_64bits_withSeed(tokens->data, tokens->bytes, XXH3_64bits(seeds->data, seeds->bytes));
}

static void note_packed_row(record *seen, const recipe *c, const stoker_batch *batch, int64_t row)
{
    int64_t start = row * c->capacity;
    const int64_t *input = (int64_t *)stoker_batch_get(batch, "input")->data + start;
    const int64_t *target = (int64_t *)stoker_batch_get(batch, "target")->data + start;
    const int32_t *segments = (int32_t *)stoker_batch_get(batch, "segment_ids")->data + start;
    const int32_t *positions = (int32_t *)stoker_batch_get(batch, "positions")->data + start;
    require(stoker_batch_indices(batch)[row] == input[0] / TOKENS_APART - 1);
    require(stoker_batch_valid(batch)[row] == (input[0] != 0));
    seen->cells += c->capacity;
    for (int64_t i = 0; i < c->capacity; i++) {
        if (input[i] == 0) {
            require(target[i] == -100 && segments[i] == 0 && positions[i] == 0);
            require(i + 1 == c->capacity || input[i + 1] == 0);
            seen->padding++;
            continue;
        }
        int64_t offset = input[i] % TOKENS_APART;
        bool is_last = offset + 1 == document_length(&c->data, input[i] / TOKENS_APART - 1);
        bool goes_on = i > 0 && input[i] == input[i - 1] + 1;
        require(target[i] == (is_last ? -100 : input[i] + 1));
        require(segments[i] == (i > 0 ? segments[i - 1] : 0) + !goes_on);
        require(positions[i] == (goes_on ? positions[i - 1] + 1 : 0));
        require(c->kind == SPLIT || positions[i] == offset % c->capacity);
        note_token(seen, input[i]);
    }
    if (input[0])
        seen->groups[seen->count++] = XXH3_64bits(input, c->capacity * sizeof *input);
}

typedef struct job {
    int world, groups_per_step;
    stoker_loader *ranks[MAX_RANKS];
} job;

static job start_job(recipe *c, int world, int batch_size, const char *more, const char *state)
{
    job j = {world, world * (c->kind == BUCKETS ? 1 : batch_size)};
    for (int rank = 0; rank < world; rank++) {
        const char *size = c->kind == BUCKETS ? "" : text("batch_size=%d", batch_size);
        j.ranks[rank] =
            open_documents(&c->data, text("%s %s %s rank=%d world_size=%d workers=%d", c->options,
                                          more, size, rank, world, rank % 3));
        if (state)
            assert_ok(stoker_state_load(j.ranks[rank], state, strlen(state), &err));
    }
    return j;
}

static void end_job(job *j)
{
    for (int rank = 0; rank < j->world; rank++)
        stoker_close(j->ranks[rank]);
}

/* False at the epoch's end, which all ranks must reach together. */
static bool take_step(job *j, const recipe *c, record *seen)
{
    int ends = 0;
    for (int rank = 0; rank < j->world; rank++) {
        stoker_batch *batch;
        stoker_status status = stoker_next(j->ranks[rank], &batch, &err);
        if ((ends += status == STOKER_END))
            continue;
        assert_ok(status);
        require(seen->count + stoker_batch_rows(batch) <= MAX_GROUPS);
        if (c->kind == BUCKETS)
            note_bucket(seen, c, batch);
        for (int64_t row = 0; c->kind != BUCKETS && row < stoker_batch_rows(batch); row++)
            note_packed_row(seen, c, batch, row);
        stoker_batch_release(batch);
    }
    require(ends == 0 || ends == j->world);
    return ends == 0;
}

static void require_all_seen(const record *seen, const recipe *c, int times)
{
    for (int64_t index = 0; index < c->data.count; index++) {
        require(c->kind != BUCKETS || seen->rows[index] == times);
        for (int64_t i = 0; i < LONGEST; i++)
            require(seen->inputs[index][i] == (i < document_length(&c->data, index) ? times : 0));
    }
}

START_TEST(an_epoch_has_every_token_once_and_the_length_that_it_announced)
{
    static record seen;
    rng r = {_i};
    recipe c = random_recipe(&r, _i % KINDS);
    bool pads = c.kind != BUCKETS && rng_below(&r, 2);
    job j = start_job(&c, 1 + (int)rng_below(&r, MAX_RANKS), 1 + (int)rng_below(&r, 4),
                      pads ? "tail=pad" : "", NULL);
    for (int epoch = 1; epoch <= 3; epoch++) {
        int64_t steps = stoker_length(j.ranks[epoch % j.world]), padding = seen.padding;
        while (take_step(&j, &c, &seen))
            steps--;
        ck_assert_int_eq(steps, 0);
        require_all_seen(&seen, &c, epoch);
        require(c.kind != SPLIT || seen.padding - padding < c.capacity * j.groups_per_step);
    }
    for (int rank = 0; rank < j.world; rank++) {
        seen.cells -= stoker_get_stats(j.ranks[rank])->sequence_cells;
        seen.padding -= stoker_get_stats(j.ranks[rank])->padding_cells;
    }
    require(seen.cells == 0 && seen.padding == 0);
    end_job(&j);
}
END_TEST

START_TEST(jobs_of_any_shape_go_on_with_the_same_groups)
{
    static record whole, pieced;
    rng r = {1000 + _i};
    recipe c = random_recipe(&r, _i % KINDS);
    const char *more = _i / KINDS % 2 ? "epoch_steps=3" : "";
    char state[STATE_SIZE];
    for (int stint = 0; stint < 6; stint++) {
        job j = start_job(&c, 1 + (int)rng_below(&r, MAX_RANKS), 1 + (int)rng_below(&r, 4), more,
                          stint > 0 ? state : NULL);
        for (uint64_t steps = rng_below(&r, 12); steps > 0; steps--)
            take_step(&j, &c, &pieced);
        assert_ok(
            stoker_state_save(j.ranks[rng_below(&r, j.world)], state, STATE_SIZE, NULL, &err));
        end_job(&j);
    }
    job j = start_job(&c, 1, 1, more, NULL);
    while (whole.count < pieced.count)
        take_step(&j, &c, &whole);
    end_job(&j);
    require(memcmp(whole.groups, pieced.groups, sizeof whole.groups) == 0);
}
END_TEST

START_TEST(drop_leaves_out_less_than_a_step)
{
    static record kept, dropped;
    rng r = {2000 + _i};
    recipe c = random_recipe(&r, _i % KINDS);
    c.data.count = MAX_DOCUMENTS;
    job all = start_job(&c, 1, 1, "", NULL), j = start_job(&c, 3, 2, "tail=drop", NULL);
    int64_t steps = stoker_length(j.ranks[0]);
    while (take_step(&all, &c, &kept))
        ;
    while (take_step(&j, &c, &dropped))
        ;
    require(dropped.count == steps * j.groups_per_step && steps == kept.count / j.groups_per_step);
    require(memcmp(kept.groups, dropped.groups, dropped.count * sizeof *kept.groups) == 0);
    end_job(&all);
    end_job(&j);
}
END_TEST

START_TEST(seeking_gives_what_an_unbroken_run_does)
{
    enum { EPOCHS = 3, MAX_STEPS = 1024 };
    static uint64_t digests[EPOCHS][MAX_STEPS];
    int64_t steps[EPOCHS];
    rng r = {3000 + _i};
    recipe c = random_recipe(&r, _i % KINDS);
    job j = start_job(&c, 2, 3, _i / KINDS % 2 ? "epoch_steps=7" : "", NULL);
    stoker_loader *loader = j.ranks[1];
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        steps[epoch] = stoker_length(loader);
        for (int64_t step = 0; step < steps[epoch]; step++)
            digests[epoch][step] = digest_next(loader, 1);
        require(skip_batch(loader) == STOKER_END);
    }
    for (int jump = 0; jump < 30; jump++) {
        int64_t epoch = (int64_t)rng_below(&r, EPOCHS);
        int64_t step = (int64_t)rng_below(&r, steps[epoch] + 1);
        assert_fails(stoker_seek(loader, epoch, steps[epoch] + 1, &err), STOKER_ERROR_ARGUMENT,
                     text("an epoch has %ld", (long)steps[epoch]));
        assert_ok(stoker_seek(loader, epoch, step, &err));
        require(stoker_length(loader) == steps[epoch]);
        require(step == steps[epoch] ? skip_batch(loader) == STOKER_END
                                     : digest_next(loader, 1) == digests[epoch][step]);
    }
    end_job(&j);
}
END_TEST

static atomic_int *fills;

static stoker_status count_fill(int64_t index, stoker_error *error)
{
    (void)index, (void)error;
    atomic_fetch_add(fills, 1);
    return STOKER_OK;
}

/* It would not end if anything cost more than a window. */
START_TEST(a_huge_dataset_opens_and_resumes_at_once)
{
    static const char *const kinds[] = {"bucket={budget:~99,too_long:~skip}", "pack.length=99",
                                        "pack={length:~99,method:~split}"};
    documents d = {1000000000000, LONGEST, .trap = count_fill};
    fills = shared_memory(sizeof *fills);
    const char *options = text("%s shuffle=true workers=0 batch_size=4", kinds[_i]);
    stoker_loader *first = open_documents(&d, options), *second = open_documents(&d, options);
    char state[STATE_SIZE];
    assert_ok(stoker_seek(first, 5, 9000, &err));
    assert_ok(stoker_state_save(first, state, STATE_SIZE, NULL, &err));
    assert_ok(stoker_state_load(second, state, strlen(state), &err));
    require(*fills == 0 && digest_next(first, 3) == digest_next(second, 3));
    stoker_close(first);
    stoker_close(second);
}
END_TEST

/* Saved states count on these for good. Never change one: add an ORDER_VERSION instead. Each is the
 * indices of the first batches of the second epoch. */
static const struct {
    const char *options, *order;
} golden[] = {
    {"bucket={budget:~64,window:~12}", "0 3 5 8 |2 |1 4 7 9 6 |"},
    {"bucket={budget:~64,window:~12} shuffle=true seed=3", "17 |9 34 28 21 |2 |"},
    {"bucket={budget:~8,by:~seconds} shuffle=true", "17 |26 23 32 21 30 |36 11 22 18 |"},
    {"bucket.budget=64 collate.tokens=ragged shuffle=true",
     "20 0 3 36 |29 |34 28 6 26 23 32 30 21 |"},
    {"pack={length:~32,window:~12} batch_size=3",
     "2 9 2 0 3 6 |7 5 8 1 4 19 14 15 17 |17 13 12 16 11 18 10 |"},
    {"pack={length:~32,eos:~1} batch_size=3 shuffle=true seed=3",
     "19 8 1 7 17 20 22 6 |24 4 39 17 23 38 37 9 27 33 26 21 5 16 25 |29 2 32 0 18 28 |"},
    {"pack={length:~32,window:~7} batch_size=3 shuffle=true epoch_steps=5",
     "17 22 4 14 34 6 26 13 8 24 38 23 |33 27 28 2 |11 25 1 2 9 10 37 7 |"},
    {"pack={length:~32,method:~split} batch_size=3 shuffle=true epoch_steps=5",
     "2 2 9 11 11 1 27 25 37 |37 10 19 18 7 7 5 15 35 35 0 32 3 |3 29 29 21 16 20 20 17 |"},
};

START_TEST(the_groups_for_a_seed_never_change)
{
    documents d = {40, LONGEST, 1};
    stoker_loader *loader = open_documents(&d, text("workers=0 %s", golden[_i].options));
    buffer listed = {0};
    assert_ok(stoker_seek(loader, 1, 0, &err));
    for (int step = 0; step < 3; step++) {
        stoker_batch *batch = next_batch(loader);
        const stoker_tensor *input = stoker_batch_get(batch, "input");
        const stoker_tensor *positions = stoker_batch_get(batch, "positions");
        for (int64_t row = 0; !input && row < stoker_batch_rows(batch); row++)
            buffer_printf(&listed, "%ld ", (long)stoker_batch_indices(batch)[row]);
        for (int64_t i = 0; input && i < input->shape[0] * input->shape[1]; i++) {
            int64_t token = ((int64_t *)input->data)[i];
            if (token >= TOKENS_APART && ((int32_t *)positions->data)[i] == 0)
                buffer_printf(&listed, "%ld ", (long)token / TOKENS_APART - 1);
        }
        buffer_printf(&listed, "|");
        stoker_batch_release(batch);
    }
    ck_assert_str_eq((char *)listed.data, golden[_i].order);
    buffer_free(&listed);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_epoch_has_every_token_once_and_the_length_that_it_announced, 0,
                        cases_of(30));
    tcase_add_loop_test(tests, jobs_of_any_shape_go_on_with_the_same_groups, 0, cases_of(24));
    tcase_add_loop_test(tests, drop_leaves_out_less_than_a_step, 0, 6);
    tcase_add_loop_test(tests, seeking_gives_what_an_unbroken_run_does, 0, 12);
    tcase_add_loop_test(tests, a_huge_dataset_opens_and_resumes_at_once, 0, KINDS);
    tcase_add_loop_test(tests, the_groups_for_a_seed_never_change, 0, COUNT_OF(golden));
}
