#include "python/extension/images/caches_type.h"

#include <string.h>

#include "loader/config/config.h"
#include "loader/schema/cache_sizes.h"
#include "python/extension/config.h"
#include "python/extension/errors.h"
#include "python/extension/objects.h"

/* ImageSteps leaves some files to Pillow, and must see their bytes to know which. */
enum { PILLOWS_OUTLOOK = 1 };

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
        image_caches_open_as_set(&caches, &options, PILLOWS_OUTLOOK, &err) != STOKER_OK)
        return raise_error(&err);
    return wrap(caches);
}

static PyObject *join(PyObject *Py_UNUSED(type), PyObject *args)
{
    cache_invitation card;
    int files[2];
    const char *rest;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "iiy#", &files[0], &files[1], &rest, &size))
        return NULL;
    if (size != sizeof card)
        return PyErr_Format(PyExc_ValueError, "the invitation is of another build");
    memcpy(&card, rest, sizeof card);
    memcpy(card.files, files, sizeof files);
    image_caches *caches;
    stoker_error err;
    return image_caches_join(&caches, &card, &err) == STOKER_OK ? wrap(caches) : raise_error(&err);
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
    cache_invitation card;
    image_caches_invite(caches, &card);
    return Py_BuildValue("iiy#", card.files[0], card.files[1], (const char *)&card,
                         (Py_ssize_t)sizeof card);
}

static PyObject *used(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const image_caches *c = caches_of(self);
    return Py_BuildValue("LL", (long long)image_caches_added(c ? c->seek_tables : NULL),
                         (long long)image_caches_added(c ? c->pixels : NULL));
}

static PyObject *shortfall(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    const image_caches *caches = caches_of(self);
    const cache_outcome *outcome = caches ? image_caches_outcome(caches) : NULL;
    return message_to_str(outcome && outcome->falls_short ? outcome->reason : "");
}

static PyMethodDef methods[] = {
    {"invitation", invitation, METH_NOARGS,
     "The arguments of join(): two descriptors or -1, and bytes. None if both caches are off."},
    {"join", join, METH_VARARGS | METH_CLASS, "Another process's caches. Takes the descriptors."},
    {"used", used, METH_NOARGS, "The bytes that this loader has added: seek tables and pixels."},
    {"shortfall", shortfall, METH_NOARGS, "Why they are not shared or kept as asked; or empty."},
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
