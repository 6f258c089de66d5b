/* What a loader tells about itself, as dicts. */
#ifndef PYTHON_REPORTS_H
#define PYTHON_REPORTS_H

#include <Python.h>

#include "stoker.h"

PyObject *report_sources(stoker_loader *loader);
PyObject *report_info(const stoker_loader *loader);
PyObject *report_stats(stoker_loader *loader);
PyObject *report_figures(stoker_loader *loader); /* stoker_report */

/* {name: (dtype or "text", shape)}, in the order of a batch's tensors. */
PyObject *report_schema(const stoker_loader *loader);

/* A list, or None. */
PyObject *report_class_names(const stoker_loader *loader, const char *field);

/* A list, or None for a NULL. */
PyObject *report_names(const char *const *names, int64_t count);

#endif
