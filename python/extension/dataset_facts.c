#include "python/extension/dataset_facts.h"

#include "loader/loader.h"
#include "loader/schema/labels.h"
#include "python/extension/errors.h"
#include "python/extension/reports.h"

/* Those of a sample's label; or else of its list of labels, such as its objects have. */
PyObject *dataset_classes(stoker_loader *loader)
{
    const stoker_field *fields = stages_values(&loader->setup.stages);
    int field;
    if (labels_find_field(&loader->setup, NULL, &field, NULL) == STOKER_OK)
        return report_names(fields[field].class_names, fields[field].class_count);
    for (const stoker_field *f = fields; f < fields + loader->setup.stages.dataset_fields; f++)
        if (f->class_names && f->kind == STOKER_KIND_ARRAY)
            return report_names(f->class_names, f->class_count);
    return Py_NewRef(Py_None);
}

PyObject *dataset_labels(stoker_loader *loader)
{
    setup *s = &loader->setup;
    stoker_error err = {0};
    int field;
    if (setup_is_stream(s) || labels_find_field(s, NULL, &field, NULL) != STOKER_OK)
        return Py_NewRef(Py_None);
    PyObject *labels = PyBytes_FromStringAndSize(NULL, s->dataset.length * sizeof(int64_t));
    if (!labels)
        return NULL;
    void *room = PyBytes_AsString(labels);
    PyThreadState *thread = PyEval_SaveThread();
    remote_scope outer = store_access_enter(&s->access);
    stoker_status status = labels_read(s, field, room, &err);
    remote_enter(outer);
    PyEval_RestoreThread(thread);
    if (status == STOKER_OK)
        return labels;
    Py_DECREF(labels);
    err.status = status;
    return raise_error(&err);
}

PyObject *dataset_names(stoker_loader *loader)
{
    const setup *s = &loader->setup;
    if (setup_is_stream(s) || !s->dataset.describe)
        return Py_NewRef(Py_None);
    PyObject *list = PyList_New(s->dataset.length);
    for (int64_t i = 0; list && i < s->dataset.length; i++) {
        char text[2 * PATH_MAX];
        setup_describe(s, i, text, sizeof text);
        PyObject *name = PyUnicode_DecodeFSDefault(text);
        if (!name || PyList_SetItem(list, i, name) < 0)
            Py_CLEAR(list);
    }
    return list;
}
