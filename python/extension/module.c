/* stoker._native: the compiled half of the package. */
#include <Python.h>

#include <sys/mman.h>

#include "base/system/io.h"
#include "python/extension/config.h"
#include "python/extension/images/caches_type.h"
#include "python/extension/images/steps_type.h"
#include "python/extension/loader.h"
#include "python/extension/small_tensors.h"
#include "python/extension/tensor.h"
#include "python/extension/torch/torch_types.h"
#include "stoker.h"

/* A Python that was built for an old glibc, as conda-forge's is, has no os.memfd_create. */
static PyObject *memory_file(PyObject *Py_UNUSED(module), PyObject *label)
{
    const char *name;
    if (!PyArg_Parse(label, "s", &name))
        return NULL;
    int fd = fd_above_stdio(memfd_create(name, MFD_CLOEXEC));
    return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

static PyMethodDef functions[] = {{"memory_file", memory_file, METH_O}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "stoker._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddStringConstant(module, "version", stoker_version()) < 0 ||
                   add_config_type(module) < 0 || add_loader_type(module) < 0 ||
                   add_tensor_type(module) < 0 || add_slot_functions(module) < 0 ||
                   add_torch_types(module) < 0 || add_image_caches_type(module) < 0 ||
                   add_image_steps_type(module) < 0))
        Py_CLEAR(module);
    return module;
}
