/* All that the pin thread asks of a GPU. A vendor's support is one device_ops table. */
#ifndef STOKER_PINMEM_DEVICE_H
#define STOKER_PINMEM_DEVICE_H

#include "pinmem/pinner.h"

typedef struct device_ops device_ops;
typedef void *device_event;
typedef void *device_kernel;

/* The start of each vendor's own struct. */
typedef struct device {
    const device_ops *ops;
    int index;
    int count;         /* of the devices that are visible */
    int numa_node;     /* or -1 */
    int ranks_on_node; /* as in pin_report */
    char description[PIN_DESCRIPTION_MAX];
} device;

/* What `enter` changed on a thread, for `leave` to put back. */
typedef struct device_scope {
    unsigned saved;
} device_scope;

/* Any of these may block. A failure is STOKER_ERROR_DEVICE, and leaves output arguments untouched.
 * Those that undo something cannot usefully fail, and so return nothing. */
struct device_ops {
    stoker_status (*open)(device **out, const pin_options *options, stoker_error *err);
    void (*close)(device *d);

    /* All that follows is called between these two. They point the calling thread at the device,
     * and keep its calls from breaking a graph capture that is under way. */
    stoker_status (*enter)(device *d, device_scope *scope, stoker_error *err);
    void (*leave)(device *d, device_scope scope);

    /* These may wait for the whole device, so they have no place in the steady state. */
    stoker_status (*register_host)(device *d, void *data, size_t size, stoker_error *err);
    void (*unregister_host)(device *d, void *data);
    stoker_status (*allocate_host)(device *d, void **data, size_t size, stoker_error *err);
    void (*free_host)(device *d, void *data);
    stoker_status (*allocate)(device *d, void **data, size_t size, stoker_error *err);
    void (*free)(device *d, void *data);

    /* A stream that runs beside all others, the default one included. */
    stoker_status (*create_stream)(device *d, stoker_stream *stream, stoker_error *err);
    void (*destroy_stream)(device *d, stoker_stream stream);
    stoker_status (*copy_in)(device *d, void *to, const void *from, size_t size,
                             stoker_stream stream, stoker_error *err);
    stoker_status (*copy_out)(device *d, void *to, const void *from, size_t size,
                              stoker_stream stream, stoker_error *err);
    stoker_status (*finish_stream)(device *d, stoker_stream stream, stoker_error *err);
    /* Waits for every stream. It may break a capture, so it is for when no event can be had. */
    stoker_status (*finish_all)(device *d, stoker_error *err);

    /* The kernel does what finish_pixels does. Loading and unloading may wait for the device. */
    stoker_status (*load_kernel)(device *d, device_kernel *kernel, stoker_error *err);
    void (*unload_kernel)(device *d, device_kernel kernel);
    stoker_status (*run_kernel)(device *d, device_kernel kernel, finish_job job,
                                stoker_stream stream, stoker_error *err);

    /* The number of the stream's GPU. A default stream is taken to be this one's. */
    stoker_status (*find_gpu)(device *d, stoker_stream stream, int *gpu, stoker_error *err);
    /* The device of that number, which lasts as long as `d` and may be `d`. NULL if the process has
     * not started that GPU, so that nothing can be queued there. Only its streams need it entered:
     * events work on any device. */
    stoker_status (*reach)(device *d, int gpu, device **out, stoker_error *err);

    /* Whether a capture stands in the way of using `stream` for real work. */
    stoker_status (*is_capturing)(device *d, stoker_stream stream, bool *capturing,
                                  stoker_error *err);
    /* A stream whose events cover the work of the calling thread's `stream`, on any thread. Needs
     * no `enter`. */
    stoker_stream (*for_any_thread)(stoker_stream stream);

    stoker_status (*create_event)(device *d, device_event *e, stoker_error *err);
    void (*destroy_event)(device *d, device_event e);
    stoker_status (*record_event)(device *d, device_event e, stoker_stream stream,
                                  stoker_error *err);
    stoker_status (*stream_wait)(device *d, stoker_stream stream, device_event e,
                                 stoker_error *err);
    /* STOKER_AGAIN while the work before the event is not over. */
    stoker_status (*query_event)(device *d, device_event e, stoker_error *err);
    /* Sleeps until it is. */
    stoker_status (*finish_event)(device *d, device_event e, stoker_error *err);
};

extern const device_ops cuda_device_ops;

#endif
