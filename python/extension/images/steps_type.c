#include "python/extension/images/steps_type.h"

#include <string.h>

#include "base/config/yaml_reader.h"
#include "base/dtype.h"
#include "base/error.h"
#include "python/extension/errors.h"
#include "python/extension/images/caches_type.h"
#include "python/extension/objects.h"
#include "storage/sample_file.h"
#include "transforms/pipeline.h"

enum { MOST_KEPT_BYTES = 16 << 20 };

typedef struct steps_object {
    PyObject ob_base;
    PyObject *caches; /* which the pipeline points into */
    stoker_field input;
    pipeline *pipeline;
    buffer file;
    bool is_running;
} steps_object;

static bool reads_files(const steps_object *self)
{
    return self->input.kind == STOKER_KIND_ENCODED_IMAGE;
}

static stoker_field input_field(int channels)
{
    if (channels == 0)
        return field_completed((stoker_field){.name = "image", .kind = STOKER_KIND_ENCODED_IMAGE});
    return (stoker_field){.name = "image",
                          .kind = STOKER_KIND_IMAGE,
                          .dtype = STOKER_UINT8,
                          .ndim = 3,
                          .shape = {STOKER_VARIABLE, STOKER_VARIABLE, channels}};
}

static stoker_status open_pipeline(steps_object *self, const value *written, image_caches *caches,
                                   stoker_error *err)
{
    step_list steps;
    TRY(step_list_read(written, &steps, err));
    TRY(pipeline_new(&self->pipeline, &self->input, steps, (pipeline_options){.caches = caches},
                     err));
    if (!self->pipeline)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "expected steps for an image");
    if (!pipeline_can_measure(self->pipeline))
        return FAIL(err, STOKER_ERROR_CONFIG, "the size is left random, and no crop follows");
    return STOKER_OK;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    const char *json;
    int channels;
    PyObject *owner;
    image_caches *caches;
    steps_object *self;
    if (!PyArg_ParseTuple(args, "siO", &json, &channels, &owner) ||
        !image_caches_from_object(owner, &caches) ||
        !(self = (steps_object *)PyType_GenericAlloc(type, 0)))
        return NULL;
    self->caches = Py_NewRef(owner);
    self->input = input_field(channels);
    value *written = NULL;
    stoker_error err;
    bool is_open = yaml_read(json, strlen(json), (value_origin){.directory = "/"}, &written,
                             &err) == STOKER_OK &&
                   open_pipeline(self, written, caches, &err) == STOKER_OK;
    value_free(written);
    if (is_open)
        return (PyObject *)self;
    Py_DECREF((PyObject *)self);
    return raise_error(&err);
}

static void dealloc(PyObject *object)
{
    steps_object *self = (steps_object *)object;
    pipeline_free(self->pipeline);
    buffer_free(&self->file);
    Py_XDECREF(self->caches);
    object_free(object);
}

static bool has_text(const cell *file, size_t at, const char *text)
{
    return file->bytes >= at + strlen(text) &&
           memcmp((const char *)file->data + at, text, strlen(text)) == 0;
}

/* Pillow clips 16-bit grey, and has its own ways with other formats, as in turning a TIFF. */
static bool has_pillows_pixels(const cell *file)
{
    enum { DEPTH_AT = 24 };
    const uint8_t *bytes = file->data;
    if (has_text(file, 0, "\x89PNG"))
        return file->bytes <= DEPTH_AT + 1 || bytes[DEPTH_AT] != 16 || bytes[DEPTH_AT + 1] != 0;
    return has_text(file, 0, "\xff\xd8") || has_text(file, 8, "WEBP") || has_text(file, 0, "BM");
}

static stoker_status read_file(steps_object *self, const char *path, cell *input, stoker_error *err)
{
    if (self->file.size > MOST_KEPT_BYTES)
        buffer_free(&self->file);
    self->file.size = 0;
    cell_init(input, &self->input, &self->file);
    input->reader = pipeline_cache_lookup(self->pipeline);
    stoker_sample sample = {.cells = input, .cell_count = 1};
    sample_file file = {path, .known_size = -1, .run_start = INT64_MAX};
    TRY(sample_file_open(&file, err));
    TRY(sample_file_fill(&file, &sample, 0, err));
    if (input->bytes > 0 && !has_pillows_pixels(input)) /* one in the pixel cache looks empty */
        return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                    "it is 16-bit grey, or no JPEG, PNG, WebP or BMP");
    return STOKER_OK;
}

typedef struct request {
    const char *source;
    Py_ssize_t bytes;
    int height, width;
    unsigned long long seed;
    PyObject *allocate;
} request;

static stoker_status take_pixels(const steps_object *self, const request *r, cell *input,
                                 stoker_error *err)
{
    *input = (cell){&self->input, (void *)r->source, (size_t)r->bytes,
                    .shape = {r->height, r->width, self->input.shape[2]}};
    size_t bytes;
    if (!shape_bytes(STOKER_UINT8, input->shape, 3, &bytes) || bytes != input->bytes)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "the pixels do not have this size");
    return STOKER_OK;
}

/* `result` gets the one shape that this input gives. */
static stoker_status prepare(steps_object *self, const request *r, cell *input,
                             stoker_field *result, stoker_error *err)
{
    TRY(reads_files(self) ? read_file(self, r->source, input, err)
                          : take_pixels(self, r, input, err));
    *result = *pipeline_output(self->pipeline);
    if (shape_variable_axes(result->shape, result->ndim) == 0)
        return STOKER_OK;
    return pipeline_measure(self->pipeline, input, result->shape, err);
}

static bool allocate_output(const request *r, const stoker_field *result, cell *output)
{
    cell_init(output, result, NULL);
    PyObject *address =
        PyObject_CallFunction(r->allocate, "(N)", shape_to_tuple(result->shape, result->ndim));
    output->data = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    return !PyErr_Occurred();
}

static PyObject *serve(steps_object *self, const request *r)
{
    cell input, output;
    stoker_field result;
    stoker_error err;
    PyThreadState *thread = PyEval_SaveThread();
    stoker_status status = prepare(self, r, &input, &result, &err);
    PyEval_RestoreThread(thread);
    if (status != STOKER_OK)
        return raise_error(&err);
    if (!allocate_output(r, &result, &output))
        return NULL;
    thread = PyEval_SaveThread();
    status = pipeline_run(self->pipeline, &input, r->seed, &output, &err);
    PyEval_RestoreThread(thread);
    return none_or_raise(status, &err);
}

static PyObject *run(PyObject *object, PyObject *args)
{
    steps_object *self = (steps_object *)object;
    request r;
    PyObject *source;
    if (!PyArg_ParseTuple(args, "S(ii)KO", &source, &r.height, &r.width, &r.seed, &r.allocate) ||
        PyBytes_AsStringAndSize(source, (char **)&r.source, reads_files(self) ? NULL : &r.bytes))
        return NULL;
    if (self->is_running)
        return PyErr_Format(PyExc_RuntimeError, "two threads are reading one iterator");
    self->is_running = true;
    PyObject *result = serve(self, &r);
    self->is_running = false;
    return result;
}

static PyMethodDef methods[] = {{"run", run, METH_VARARGS}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {0},
};

int add_image_steps_type(PyObject *module)
{
    static PyType_Spec spec = {"stoker._native.ImageSteps", sizeof(steps_object), 0,
                               Py_TPFLAGS_DEFAULT, slots};
    return add_type(module, &spec) ? 0 : -1;
}
