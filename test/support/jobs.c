#include "test/support/jobs.h"

#include <stdlib.h>
#include <string.h>

test_job job_open(toy *t, documents *d, int ranks, const char *options)
{
    test_job j = {ranks};
    char *kept = strdup(options);
    for (int rank = 0; rank < ranks; rank++) {
        const char *all = text("%s rank=%d world_size=%d", kept, rank, ranks);
        j.loaders[rank] = d ? open_documents(d, all) : open_toy(t, all);
    }
    free(kept);
    return j;
}

void job_close(test_job *j)
{
    for (int rank = 0; rank < j->ranks; rank++)
        stoker_close(j->loaders[rank]);
}

static int64_t append(void *user, const void *data, size_t size)
{
    return buffer_printf(user, "%.*s", (int)size, (const char *)data) ? (int64_t)size : -1;
}

char *job_save(test_job *j, int rank)
{
    buffer state = {0};
    if (rank != ALL_RANKS)
        assert_ok(stoker_state_write(j->loaders[rank], append, &state, &err));
    for (int each = 0; rank == ALL_RANKS && each < j->ranks; each++) {
        require(buffer_printf(&state, each == 0 ? "[" : ","));
        assert_ok(stoker_state_write(j->loaders[each], append, &state, &err));
        require(each + 1 < j->ranks || buffer_printf(&state, "]"));
    }
    return (char *)state.data;
}

void job_load(test_job *j, char *state)
{
    for (int rank = 0; rank < j->ranks; rank++)
        assert_ok(stoker_state_load(j->loaders[rank], state, strlen(state), &err));
    free(state);
}
