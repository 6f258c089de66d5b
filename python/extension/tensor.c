#include "python/extension/tensor.h"

#include "loader/batch.h"
#include "python/extension/objects.h"
#include "python/extension/streams.h"

static PyTypeObject *tensor_type;

static PyObject *tensor_new(stoker_batch *batch, const stoker_tensor *tensor)
{
    tensor_object *self = PyObject_New(tensor_object, tensor_type);
    if (!self)
        return NULL;
    batch_retain(batch);
    self->batch = batch;
    self->tensor = tensor;
    return (PyObject *)self;
}

static void dealloc(PyObject *self)
{
    batch_release_async(((tensor_object *)self)->batch);
    object_free(self);
}

PyObject *batch_to_tuple(stoker_batch *batch)
{
    int count = 0;
    while (stoker_batch_at(batch, count))
        count++;
    PyObject *tensors = PyTuple_New(count);
    for (int i = 0; tensors && i < count; i++)
        tuple_fill(&tensors, i, tensor_new(batch, stoker_batch_at(batch, i)));
    /* Copies, so that keeping them holds no slot. */
    Py_ssize_t rows = (Py_ssize_t)stoker_batch_rows(batch);
    PyObject *result =
        Py_BuildValue("Ny#y#LL", tensors, stoker_batch_indices(batch),
                      rows * (Py_ssize_t)sizeof(int64_t), stoker_batch_valid(batch), rows,
                      (long long)stoker_batch_epoch(batch), (long long)stoker_batch_step(batch));
    batch_release_async(batch);
    return result;
}

/* The struct module has no code for bfloat16 and float8, so those go as their bits. */
static const char *buffer_format(stoker_dtype dtype)
{
    static const char *const formats[] = {[STOKER_BOOL] = "?",
                                          [STOKER_INT8] = "b",
                                          [STOKER_INT16] = "h",
                                          [STOKER_INT32] = "i",
                                          [STOKER_INT64] = sizeof(long) == 8 ? "l" : "q",
                                          [STOKER_UINT8] = "B",
                                          [STOKER_UINT16] = "H",
                                          [STOKER_UINT32] = "I",
                                          [STOKER_UINT64] = sizeof(long) == 8 ? "L" : "Q",
                                          [STOKER_FLOAT16] = "e",
                                          [STOKER_BFLOAT16] = "H",
                                          [STOKER_FLOAT32] = "f",
                                          [STOKER_FLOAT64] = "d",
                                          [STOKER_COMPLEX64] = "Zf",
                                          [STOKER_COMPLEX128] = "Zd",
                                          [STOKER_FLOAT8_E4M3FN] = "B",
                                          [STOKER_FLOAT8_E5M2] = "B"};
    return formats[dtype];
}

static int refuse_buffer(Py_buffer *view, const char *why)
{
    PyErr_SetString(PyExc_BufferError, why);
    view->obj = NULL;
    return -1;
}

static int get_buffer(PyObject *object, Py_buffer *view, int flags)
{
    tensor_object *self = (tensor_object *)object;
    const stoker_tensor *t = self->tensor;
    Py_ssize_t item_size = (Py_ssize_t)stoker_dtype_size(t->dtype);
    if (t->device != STOKER_DEVICE_CPU)
        return refuse_buffer(view, "the tensor is on a GPU; use DLPack");
    int long_axes = 0;
    for (int i = 0; i < t->ndim; i++) {
        self->shape[i] = (Py_ssize_t)t->shape[i];
        self->strides[i] = (Py_ssize_t)t->strides[i] * item_size;
        long_axes += t->shape[i] > 1;
    }
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && long_axes > 1)
        return refuse_buffer(view, "the tensor is in C order");
    *view = (Py_buffer){.obj = Py_NewRef(object),
                        .buf = t->data,
                        .len = (Py_ssize_t)t->bytes,
                        .itemsize = item_size,
                        .format = flags & PyBUF_FORMAT ? (char *)buffer_format(t->dtype) : NULL,
                        .ndim = flags & PyBUF_ND ? t->ndim : 1,
                        .shape = flags & PyBUF_ND ? self->shape : NULL,
                        .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? self->strides : NULL};
    return 0;
}

static const stoker_tensor *tensor_of(PyObject *self)
{
    return ((tensor_object *)self)->tensor;
}

static PyObject *to_bytes(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)tensor_of(self)->bytes);
    if (bytes)
        batch_read_on_host(((tensor_object *)self)->batch, tensor_of(self),
                           PyBytes_AsString(bytes));
    return bytes;
}

static PyObject *record_stream(PyObject *self, PyObject *args)
{
    PyObject *handle, *owner = Py_None;
    int gpu = PIN_UNNAMED_GPU;
    if (!PyArg_ParseTuple(args, "O|iO:record_stream", &handle, &gpu, &owner))
        return NULL;
    stoker_stream stream = PyLong_AsVoidPtr(handle);
    if (PyErr_Occurred() || !guard_batch(((tensor_object *)self)->batch, stream, gpu, owner))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure))
{
    return shape_to_tuple(tensor_of(self)->shape, tensor_of(self)->ndim);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure))
{
    return PyUnicode_FromString(stoker_dtype_name(tensor_of(self)->dtype));
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure))
{
    return device_to_str(tensor_of(self)->device, tensor_of(self)->device_index);
}

static PyObject *repr(PyObject *self)
{
    PyObject *shape = get_shape(self, NULL), *device = shape ? get_device(self, NULL) : NULL;
    PyObject *text =
        device ? PyUnicode_FromFormat("<stoker.Tensor %s %R on %U>",
                                      stoker_dtype_name(tensor_of(self)->dtype), shape, device)
               : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(device);
    return text;
}

static PyMethodDef methods[] = {
    {"__dlpack__", (PyCFunction)(void (*)(void))tensor_dlpack, METH_VARARGS | METH_KEYWORDS},
    {"__dlpack_device__", tensor_dlpack_device, METH_NOARGS},
    {"tobytes", to_bytes, METH_NOARGS, "A copy on the host."},
    {"record_stream", record_stream, METH_VARARGS,
     "Keeps the batch's memory until the CUDA stream with this handle is done with it. The "
     "number of its GPU may follow, and then an object that keeps the stream alive."},
    {0},
};

static PyGetSetDef properties[] = {
    {"shape", get_shape},
    {"dtype", get_dtype},
    {"device", get_device},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "One tensor of a batch, for any reader of DLPack or of buffers."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_repr, repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_bf_getbuffer, get_buffer},
    {0},
};

int add_tensor_type(PyObject *module)
{
    static PyType_Spec spec = {"stoker.Tensor", sizeof(tensor_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (tensor_type = add_type(module, &spec)) ? 0 : -1;
}
