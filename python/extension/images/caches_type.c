#include "python/extension/images/caches_type.h"

#include "loader/config/config.h"
#include "loader/schema/cache_sizes.h"
#include "python/extension/config.h"
#include "python/extension/errors.h"
#include "python/extension/objects.h"

typedef struct caches_object {
    PyObject ob_base;
    image_caches *caches;
} caches_object;

static PyTypeObject *caches_type;

static image_caches *caches_of(PyObject *self)
{
    return ((caches_object *)self)->caches;
}

bool image_caches_from_object(PyObject *object, image_caches **caches)
{
    bool is_ours = Py_IS_TYPE(object, caches_type);
    *caches = is_ours ? caches_of(object) : NULL;
    if (is_ours || object == Py_None)
        return true;
    PyErr_SetString(PyExc_TypeError, "expected ImageCaches or None");
    return false;
}

static PyObject *wrap(image_caches *caches)
{
    caches_object *self = (caches_object *)PyType_GenericAlloc(caches_type, 0);
    if (self)
        self->caches = caches;
    else
        image_caches_close(caches);
    return (PyObject *)self;
}

static PyObject *create(PyTypeObject *Py_UNUSED(type), PyObject *args,
                        PyObject *Py_UNUSED(keywords))
{
    stoker_config *config;
    if (!PyArg_ParseTuple(args, "O&", config_from_object, &config))
        return NULL;
    settings options;
    image_caches *caches;
    stoker_error err;
    if (settings_read(config->root, &options, &err) != STOKER_OK ||
        image_caches_open_as_set(&caches, &options, &err) != STOKER_OK)
        return raise_error(&err);
    return wrap(caches);
}

static PyObject *join(PyObject *Py_UNUSED(type), PyObject *args)
{
    cache_files files;
    unsigned long long seed;
    if (!PyArg_ParseTuple(args, "iiK", &files.seek_tables, &files.pixels, &seed))
        return NULL;
    image_caches *caches;
    stoker_error err;
    return image_caches_join(&caches, files, seed, &err) == STOKER_OK ? wrap(caches)
                                                                      : raise_error(&err);
}

static void dealloc(PyObject *self)
{
    image_caches_close(caches_of(self));
    object_free(self);
}

static PyObject *invitation(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const image_caches *caches = caches_of(self);
    if (!caches)
        Py_RETURN_NONE;
    cache_files files = image_caches_files(caches);
    return Py_BuildValue("iiK", files.seek_tables, files.pixels, (unsigned long long)caches->seed);
}

static PyObject *used(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const image_caches *c = caches_of(self);
    return Py_BuildValue("nn", c && c->seek_tables ? (Py_ssize_t)store_used(c->seek_tables) : 0,
                         c && c->pixels ? (Py_ssize_t)store_used(c->pixels) : 0);
}

static PyMethodDef methods[] = {
    {"invitation", invitation, METH_NOARGS,
     "The arguments of join(): two descriptors or -1, and a seed. None if both caches are off."},
    {"join", join, METH_VARARGS | METH_CLASS, "Another process's caches. Takes the descriptors."},
    {"used", used, METH_NOARGS, "The bytes in use for seek tables, and for pixels."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_dealloc, dealloc},
    {Py_tp_methods, methods},
    {0},
};

int add_image_caches_type(PyObject *module)
{
    static PyType_Spec spec = {"stoker._native.ImageCaches", sizeof(caches_object), 0,
                               Py_TPFLAGS_DEFAULT, slots};
    return (caches_type = add_type(module, &spec)) ? 0 : -1;
}
