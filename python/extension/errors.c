#include "python/extension/errors.h"

#include <string.h>

PyObject *message_to_str(const char *message)
{
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "backslashreplace");
}

static const char *class_name(stoker_status status)
{
    switch (status) {
    case STOKER_ERROR_ARGUMENT:
    case STOKER_ERROR_CONFIG:
        return "ConfigError";
    case STOKER_ERROR_IO:
        return "FileError";
    case STOKER_ERROR_DATA:
        return "DataError";
    case STOKER_ERROR_MEMORY:
        return "OutOfMemoryError";
    case STOKER_ERROR_WORKER:
        return "WorkerError";
    case STOKER_ERROR_TIMEOUT:
        return "BatchTimeoutError";
    case STOKER_ERROR_UNAVAILABLE:
        return "OutageError";
    case STOKER_ERROR_DEVICE:
        return "DeviceError";
    case STOKER_ERROR_STATE:
        return "StateError";
    case STOKER_ERROR_UNSUPPORTED:
        return "UnsupportedError";
    default:
        return "Error";
    }
}

PyObject *raise_error(const stoker_error *err)
{
    PyObject *module = PyImport_ImportModule("stoker._errors");
    if (!module)
        return NULL;
    PyObject *error = PyObject_CallMethod(module, "from_native", "sNiLi", class_name(err->status),
                                          message_to_str(err->message), (int)err->system_errno,
                                          (long long)err->sample, (int)err->worker);
    Py_DECREF(module);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *none_or_raise(stoker_status status, const stoker_error *err)
{
    return status == STOKER_OK ? Py_NewRef(Py_None) : raise_error(err);
}

void exception_hold(held_exception *held)
{
    if (held->type)
        PyErr_Clear();
    else
        PyErr_Fetch(&held->type, &held->value, &held->traceback);
}

bool exception_resume(held_exception *held)
{
    if (!held->type)
        return false;
    held_exception taken = *held;
    *held = (held_exception){0};
    PyErr_Restore(taken.type, taken.value, taken.traceback);
    return true;
}
