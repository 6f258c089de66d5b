#include "test/support/dataset_rig.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/system/clock.h"
#include "datasets/dataset_type.h"

const char *rig_cache_dir = "cache";
bool rig_in_dataset;

static stoker_status leave_dataset(stoker_status status)
{
    rig_in_dataset = false;
    return status;
}

#define IN_DATASET(call) (rig_in_dataset = true, leave_dataset(call))

static void record_event(void *user, const stoker_event *event)
{
    dataset_rig *rig = user;
    size_t used = strlen(rig->log);
    if (event->type != STOKER_EVENT_PROGRESS)
        snprintf(rig->log + used, sizeof rig->log - used, "%s\n", event->message);
}

static void prepare_cells(dataset_rig *rig)
{
    require(rig->dataset.field_count <= RIG_FIELDS);
    for (int i = 0; i < rig->dataset.field_count; i++) {
        rig->fields[i] = field_completed(rig->dataset.fields[i]);
        cell_init(&rig->cells[i], &rig->fields[i], &rig->stores[i]);
        if (!rig->cells[i].store)
            require(rig->cells[i].data = buffer_extend(&rig->stores[i], rig->cells[i].bytes));
    }
}

stoker_status rig_open(dataset_rig *rig, const char *yaml)
{
    *rig = (dataset_rig){.config = parse_yaml(yaml),
                         .dataset.struct_size = sizeof(stoker_dataset),
                         .worker = {.count = 1, .done_fd = -1}};
    stoker_hooks hooks = {sizeof hooks, rig, record_event};
    dataset_context context = {rig_cache_dir, &hooks};
    const dataset_type *type;
    assert_ok(dataset_type_find(rig->config, &type, &err));
    stoker_status status = IN_DATASET(type->open(rig->config, &context, &rig->dataset, &err));
    if (status == STOKER_OK)
        prepare_cells(rig);
    else
        value_free(rig->config);
    return status;
}

void rig_close(dataset_rig *rig)
{
    if (rig->dataset.close)
        rig->dataset.close(rig->dataset.user);
    for (int i = 0; i < RIG_FIELDS; i++)
        buffer_free(&rig->stores[i]);
    value_free(rig->config);
}

static stoker_sample *new_sample(dataset_rig *rig)
{
    for (int i = 0; i < rig->dataset.field_count; i++) {
        if (rig->cells[i].store) {
            rig->stores[i].size = 0;
            cell_begin(&rig->cells[i]);
        }
    }
    rig->sample = (stoker_sample){rig->cells, rig->dataset.field_count, .worker = &rig->worker};
    return &rig->sample;
}

stoker_status rig_fill(dataset_rig *rig, int64_t index)
{
    return IN_DATASET(rig->dataset.fill(rig->dataset.user, index, new_sample(rig), &err));
}

stoker_status rig_read(dataset_rig *rig, void *cursor)
{
    return IN_DATASET(rig->dataset.read(cursor, new_sample(rig), &err));
}

static bool print_element(const cell *c, size_t i, buffer *out)
{
    switch (c->field->dtype) {
    case STOKER_INT64:
        return buffer_printf(out, "%" PRId64, ((const int64_t *)c->data)[i]);
    case STOKER_INT32:
        return buffer_printf(out, "%" PRId32, ((const int32_t *)c->data)[i]);
    case STOKER_FLOAT32:
        return buffer_printf(out, "%.7g", ((const float *)c->data)[i]);
    case STOKER_FLOAT64:
        return buffer_printf(out, "%.17g", ((const double *)c->data)[i]);
    default:
        return buffer_printf(out, "%d", ((const uint8_t *)c->data)[i]);
    }
}

static void print_cell(const cell *c, buffer *out)
{
    if (c->field->kind != STOKER_KIND_ARRAY) {
        require(buffer_printf(out, "%.*s", (int)c->bytes, c->data ? (char *)c->data : ""));
        return;
    }
    require(buffer_printf(out, "%s", c->field->ndim > 0 ? "[" : ""));
    for (size_t i = 0; i < c->bytes / stoker_dtype_size(c->field->dtype); i++)
        require(buffer_printf(out, "%s", i ? " " : "") && print_element(c, i, out));
    require(buffer_printf(out, "%s", c->field->ndim > 0 ? "]" : ""));
}

static const char *as_text(buffer *b)
{
    const char *result = text("%s", b->data ? (char *)b->data : "");
    buffer_free(b);
    return result;
}

const char *rig_sample(const dataset_rig *rig)
{
    buffer out = {0};
    for (int i = 0; i < rig->dataset.field_count; i++) {
        require(buffer_printf(&out, "%s", i ? "|" : ""));
        print_cell(&rig->cells[i], &out);
    }
    return as_text(&out);
}

const char *rig_all(dataset_rig *rig)
{
    const stoker_dataset *dataset = &rig->dataset;
    void *cursor = NULL;
    if (dataset->open_lane)
        assert_ok(dataset->open_lane(dataset->user, &(stoker_lane){.count = 1}, &cursor, &err));
    buffer out = {0};
    stoker_error first = {0};
    for (int64_t i = 0; cursor || i < dataset->length; i++) {
        stoker_status status = cursor ? rig_read(rig, cursor) : rig_fill(rig, i);
        if (status == STOKER_END)
            break;
        if (status != STOKER_OK && first.status == STOKER_OK)
            first = err;
        require(buffer_printf(&out, "%s%s", i ? " " : "", status ? "!" : rig_sample(rig)));
    }
    if (cursor)
        dataset->close_lane(cursor);
    err = first;
    return as_text(&out);
}

void check_samples(const char *file, int line, const char *yaml, const char *expected)
{
    dataset_rig rig;
    if (rig_open(&rig, yaml) != STOKER_OK)
        test_abort(file, line, "cannot open: %s", err.message);
    const char *got = rig_all(&rig);
    if (strcmp(got, expected) != 0)
        test_abort(file, line, "expected \"%s\", got \"%s\" (%s)", expected, got, err.message);
    rig_close(&rig);
}

void let_file_times_advance(void)
{
    poll_for(NULL, 0, 25 * MILLISECOND);
}
