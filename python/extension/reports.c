#include "python/extension/reports.h"

#include "python/extension/errors.h"
#include "python/extension/objects.h"

/* Takes `item`. After a failure the dict is dropped, and later items with it. */
static void put(PyObject **dict, const char *key, PyObject *item)
{
    if (*dict && (!item || PyDict_SetItemString(*dict, key, item) < 0))
        Py_CLEAR(*dict);
    Py_XDECREF(item);
}

#define TO_OBJECT(x)                                                                               \
    _Generic((x), double : PyFloat_FromDouble, const char * : message_to_str, default              \
             : PyLong_FromLongLong)(x)
#define MEMBER(name) put(&dict, #name, TO_OBJECT(record->name))

PyObject *report_stats(stoker_loader *loader)
{
    const stoker_stats *record = stoker_get_stats(loader);
    PyObject *dict = PyDict_New();
    MEMBER(epoch);
    MEMBER(step);
    MEMBER(batches);
    MEMBER(samples);
    MEMBER(failed_batches);
    MEMBER(replaced_samples);
    MEMBER(restarts);
    MEMBER(slots);
    MEMBER(slot_bytes);
    MEMBER(wait_seconds);
    MEMBER(work_seconds);
    MEMBER(worker_cpu_seconds);
    MEMBER(read_seconds);
    MEMBER(decode_seconds);
    MEMBER(transform_seconds);
    MEMBER(pin_seconds);
    MEMBER(copy_seconds);
    MEMBER(images);
    MEMBER(seek_cache_hits);
    MEMBER(pixel_cache_hits);
    MEMBER(seek_cache_bytes);
    MEMBER(pixel_cache_bytes);
    MEMBER(sequence_cells);
    MEMBER(padding_cells);
    MEMBER(requests);
    MEMBER(retries);
    MEMBER(fetched_bytes);
    MEMBER(remote_reads);
    MEMBER(disk_cache_hits);
    MEMBER(network_seconds);
    return dict;
}

static PyObject *report_source(const stoker_source_stats *record)
{
    PyObject *dict = PyDict_New();
    MEMBER(samples);
    MEMBER(tokens);
    MEMBER(passes);
    return dict;
}

PyObject *report_sources(stoker_loader *loader)
{
    int count;
    const stoker_source_stats *sources = stoker_get_source_stats(loader, &count);
    PyObject *dict = PyDict_New();
    for (int k = 0; dict && k < count; k++)
        put(&dict, sources[k].name, report_source(&sources[k]));
    return dict;
}

PyObject *report_figures(stoker_loader *loader)
{
    const stoker_report *record = stoker_get_report(loader);
    PyObject *dict = PyDict_New();
    MEMBER(seconds);
    MEMBER(samples_per_s);
    MEMBER(batches_per_s);
    MEMBER(tokens_per_s);
    MEMBER(read_seconds);
    MEMBER(decode_seconds);
    MEMBER(transform_seconds);
    MEMBER(idle_seconds);
    MEMBER(pin_seconds);
    MEMBER(copy_seconds);
    MEMBER(wait_seconds);
    MEMBER(wait_p50_seconds);
    MEMBER(wait_p99_seconds);
    MEMBER(worker_cpu_s_per_sample);
    MEMBER(memory_bytes);
    MEMBER(seek_cache_share);
    MEMBER(pixel_cache_share);
    MEMBER(padding_share);
    MEMBER(verdict);
    MEMBER(requests_per_s);
    MEMBER(fetched_bytes_per_s);
    MEMBER(disk_cache_share);
    MEMBER(network_seconds);
    return dict;
}

PyObject *report_info(const stoker_loader *loader)
{
    const stoker_info *record = stoker_get_info(loader);
    PyObject *dict = PyDict_New();
    MEMBER(samples);
    MEMBER(batch_size);
    MEMBER(workers);
    MEMBER(prefetch);
    MEMBER(rank);
    MEMBER(world_size);
    MEMBER(lanes);
    put(&dict, "device", device_to_str(record->device, record->device_index));
    put(&dict, "pin", message_to_str(record->pin_name));
    MEMBER(pin_reason);
    MEMBER(finished_fields);
    MEMBER(finish_reason);
    MEMBER(numa_node);
    MEMBER(numa_reason);
    MEMBER(cache_scope);
    MEMBER(cache_reason);
    return dict;
}

PyObject *report_schema(const stoker_loader *loader)
{
    PyObject *dict = PyDict_New();
    const stoker_tensor *t;
    for (int i = 0; dict && (t = stoker_schema(loader, i)); i++)
        put(&dict, t->name,
            Py_BuildValue("sN", type_name(t->dtype, t->kind), shape_to_tuple(t->shape, t->ndim)));
    return dict;
}

PyObject *report_class_names(const stoker_loader *loader, const char *field)
{
    int64_t count;
    const char *const *names = stoker_class_names(loader, field, &count);
    return report_names(names, count);
}

PyObject *report_names(const char *const *names, int64_t count)
{
    if (!names)
        return Py_NewRef(Py_None);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *name = PyUnicode_DecodeFSDefault(names[i]);
        if (!name || PyList_SetItem(list, i, name) < 0)
            Py_CLEAR(list);
    }
    return list;
}
