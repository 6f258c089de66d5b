/* Loaders on the CUDA double, over a dataset whose bytes follow from the index. */
#ifndef STOKER_TEST_LOADER_DEVICE_RIG_H
#define STOKER_TEST_LOADER_DEVICE_RIG_H

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "test/support/fake_cuda.h"
#include "test/support/support.h"

enum { ROWS = 4, STEPS = 12, WIDTH = 300, TEXT_PER_INDEX = 4000 };

typedef int32_t x_values[ROWS][WIDTH];

/* The text grows with the index, and so do the slots. */
static inline stoker_status fill_row(void *with_text, int64_t index, stoker_sample *sample,
                                     stoker_error *error)
{
    int32_t *x = stoker_sample_data(sample, 0);
    for (int i = 0; i < WIDTH; i++)
        x[i] = (int32_t)index * WIDTH + i;
    *(int64_t *)stoker_sample_data(sample, 1) = -index;
    if (!with_text)
        return STOKER_OK;
    void *letters = stoker_sample_reserve(sample, 2, index * TEXT_PER_INDEX);
    if (!letters)
        return stoker_fail(error, STOKER_ERROR_MEMORY, "no room");
    memset(letters, (int)index, (size_t)index * TEXT_PER_INDEX);
    return STOKER_OK;
}

/* `options` is "key=value key=value". */
static inline stoker_status try_open_rows(stoker_loader **loader, bool with_text,
                                          const char *options)
{
    static stoker_field fields[] = {{sizeof(stoker_field), "x", STOKER_INT32, 1, {WIDTH}},
                                    {sizeof(stoker_field), "meta.id", STOKER_INT64},
                                    {sizeof(stoker_field), "meta.text", .kind = STOKER_KIND_BYTES}};
    stoker_dataset rows = {
        sizeof rows, with_text ? fields : NULL, fields, 2 + with_text, ROWS * STEPS, fill_row};
    stoker_config *config;
    assert_ok(stoker_config_new(&config, &err));
    assert_ok(stoker_config_set_dataset(config, &rows, &err));
    char *rest = (char *)text("batch_size=%d workers=2 prefetch=2 timeout=30s %s", ROWS, options);
    for (char *key; (key = strsep(&rest, "=")) && rest;)
        assert_ok(stoker_config_set(config, key, strsep(&rest, " "), &err));
    stoker_status status = stoker_open(loader, config, &err);
    stoker_config_free(config);
    return status;
}

static inline stoker_loader *open_rows(const char *options)
{
    stoker_loader *loader;
    assert_ok(try_open_rows(&loader, false, options));
    return loader;
}

static inline stoker_batch *take(stoker_loader *loader)
{
    stoker_batch *batch;
    assert_ok(stoker_next(loader, &batch, &err));
    return batch;
}

static inline bool are_step_s_values(x_values x, int64_t step)
{
    for (int i = 0; i < ROWS * WIDTH; i++)
        if (x[i / WIDTH][i % WIDTH] != step * ROWS * WIDTH + i)
            return false;
    return true;
}

static inline const void *x_of(const stoker_batch *batch)
{
    return stoker_batch_get(batch, "x")->data;
}

static inline bool holds_its_step(const stoker_batch *batch)
{
    x_values x;
    fake->peek(x, x_of(batch), sizeof x);
    return are_step_s_values(x, stoker_batch_step(batch));
}

/* Takes and releases batches for a little while, and until every free slot has been filled again.
 */
static inline void churn(stoker_loader *loader)
{
    for (int64_t end = clock_now() + 60 * MILLISECOND, taken = 0;
         taken < STEPS || clock_now() < end;) {
        stoker_batch *batch;
        stoker_status status = stoker_try_next(loader, &batch, &err);
        require(status >= 0);
        taken += status == STOKER_OK;
        if (status == STOKER_OK)
            stoker_batch_release(batch);
        else if (status == STOKER_END)
            assert_ok(stoker_seek(loader, 0, STEPS / 2, &err)); /* never step 0's bytes again */
        else
            poll_for(NULL, 0, MILLISECOND);
    }
}

#endif
