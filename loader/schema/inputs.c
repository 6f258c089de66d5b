#include "loader/schema/inputs.h"

#include <stdlib.h>

#include "base/error.h"

stoker_status inputs_open(inputs *in, const stages *s, const stoker_worker_info *worker,
                          stoker_error *err)
{
    int count = stages_value_count(s);
    *in = (inputs){.sample = {.cells = calloc(count, sizeof(cell)), .worker = worker},
                   .scratch = calloc(count, sizeof(buffer))};
    if (!in->sample.cells || !in->scratch)
        return FAIL_MEMORY(err);
    in->sample.cell_count = s->dataset_fields;
    in->count = count;
    for (int i = 0; i < count; i++)
        cell_init(&in->sample.cells[i], &stages_values(s)[i], &in->scratch[i]);
    return STOKER_OK;
}

void inputs_close(inputs *in)
{
    for (int i = 0; i < in->count; i++)
        buffer_free(&in->scratch[i]);
    free(in->scratch);
    free(in->sample.cells);
}

stoker_status inputs_use_scratch_for(inputs *in, int field, stoker_error *err)
{
    cell *c = &in->sample.cells[field];
    if (c->store)
        return STOKER_OK;
    if (!buffer_reserve(&in->scratch[field], c->bytes))
        return FAIL_MEMORY(err);
    c->data = in->scratch[field].data;
    return STOKER_OK;
}

stoker_status inputs_use_scratch(inputs *in, stoker_error *err)
{
    for (int i = 0; i < in->count; i++)
        TRY(inputs_use_scratch_for(in, i, err));
    return STOKER_OK;
}

void inputs_begin(inputs *in, int64_t epoch, uint64_t seed)
{
    stoker_sample *sample = &in->sample;
    sample->epoch = epoch;
    sample->seed = seed;
    sample->is_filtered = false;
    sample->origin[0] = '\0';
    sample->failure.status = STOKER_OK;
    for (int i = 0; i < in->count; i++) {
        in->scratch[i].size = 0;
        if (sample->cells[i].store)
            cell_begin(&sample->cells[i]);
    }
}

stoker_status inputs_check(inputs *in, stoker_status returned, const char *callback,
                           stoker_error *err)
{
    if (in->sample.failure.status != STOKER_OK)
        return error_copy(err, &in->sample.failure);
    return returned == STOKER_OK ? STOKER_OK : error_adopt(err, returned, callback);
}
