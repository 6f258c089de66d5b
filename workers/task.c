#include "workers/task.h"

#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

const char *task_death_cause(const task *t, int64_t mark)
{
    for (size_t i = 0; i < t->skip_count; i++)
        if (t->skips[i].mark == mark)
            return t->skips[i].cause;
    return NULL;
}

void task_prepare_memory(task *t, const segment *memory, size_t offset, size_t size)
{
    for (size_t at = offset - offset % HUGE_PAGE; size >= HUGE_PAGE && at < offset + size;
         at += HUGE_PAGE)
        if (!task_begin(t, NO_MARK, -1) || !segment_make_huge(memory, at))
            return;
}

stoker_status task_reserve(task *t, size_t bytes, stoker_error *err)
{
    if (bytes > t->size) {
        if (bytes > t->size_limit)
            return FAIL(err, STOKER_ERROR_MEMORY, "a batch of %s is over memory_limit (%s)",
                        format_bytes((int64_t)bytes).text,
                        format_bytes((int64_t)t->size_limit).text);
        size_t roomy = bytes + bytes / 2; /* so that a slot seldom grows twice */
        segment *larger;
        TRY(segment_create(&larger, "slots", min_i64(roomy, t->size_limit), err));
        task_prepare_memory(t, larger, 0, bytes);
        memcpy(larger->data, t->data, t->size);
        segment_release(t->grown);
        t->memory = t->grown = larger;
        t->data = larger->data;
        t->size = larger->size;
    }
    t->used = bytes;
    return STOKER_OK;
}

void activity_publish(worker_activity *activity, tally *counted)
{
    activity_add_counts(activity, counted);
    for (int i = 0; i < TALLY_ITEMS; i++)
        atomic_store_explicit(&activity->counts[i], counted->counts[i], memory_order_relaxed);
    *counted = (tally){0};
}

void activity_add_counts(const worker_activity *activity, tally *sum)
{
    for (int i = 0; i < TALLY_ITEMS; i++)
        sum->counts[i] += atomic_load_explicit(&activity->counts[i], memory_order_relaxed);
}
