/* stoker: a multiprocess data loader. This header is the whole public API.
 *
 * Rules that hold for every function:
 * - One that can fail returns a stoker_status, negative on failure, and then fills `err`, which may
 *   be NULL. Output arguments are NULL or untouched after a failure.
 * - A struct that the caller fills begins with `struct_size`: set it to the struct's sizeof and
 *   zero the members that you do not use. Structs grow only at the end, so reach those that the
 *   library owns through its pointers, and never as arrays.
 * - Enums may gain values. Treat an unknown negative status as a failure, and pass over an unknown
 *   event.
 * - One thread at a time may use a config or a loader, except where a function says otherwise.
 *   Batches may be read and released on any thread.
 * - A loader belongs to the process that opened it. In a forked child its calls fail, and closing
 *   and releasing do nothing.
 * - The library installs no signal handler in the caller's process, and never prints or exits.
 */
#ifndef STOKER_H
#define STOKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STOKER_VERSION "0.2.0"

#if defined(__GNUC__)
#define STOKER_API __attribute__((visibility("default")))
#define STOKER_PRINTF(string, first) __attribute__((format(printf, string, first)))
#else
#define STOKER_API
#define STOKER_PRINTF(string, first)
#endif

/* The version of the library that is running, which may be newer than STOKER_VERSION. */
STOKER_API const char *stoker_version(void);

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum stoker_status {
    STOKER_OK = 0,
    STOKER_END = 1,                 /* the epoch, or a stream's lane, is over */
    STOKER_AGAIN = 2,               /* stoker_try_next: no batch yet */
    STOKER_INTERRUPTED = 3,         /* by stoker_interrupt or a hook; nothing is lost */
    STOKER_ERROR_ARGUMENT = -1,     /* the call broke a contract of this header */
    STOKER_ERROR_CONFIG = -2,       /* a wrong key, value or path */
    STOKER_ERROR_IO = -3,           /* a file could not be read or written */
    STOKER_ERROR_DATA = -4,         /* a file or a sample is not what it should be */
    STOKER_ERROR_MEMORY = -5,       /* out of memory, or past memory_limit */
    STOKER_ERROR_SYSTEM = -6,       /* a system call failed */
    STOKER_ERROR_WORKER = -7,       /* the loader has lost its workers for good; close it */
    STOKER_ERROR_TIMEOUT = -8,      /* no batch within `timeout`; nothing is lost */
    STOKER_ERROR_DEVICE = -9,       /* the GPU driver is missing or failed */
    STOKER_ERROR_STATE = -10,       /* a saved state is damaged or belongs to other data */
    STOKER_ERROR_UNSUPPORTED = -11, /* a format or feature that this build lacks */
    STOKER_ERROR_UNAVAILABLE = -12  /* a store stayed down for `retry_for`; nothing is lost */
} stoker_status;

typedef struct stoker_error {
    stoker_status status;
    int32_t system_errno; /* or 0 */
    int64_t sample;       /* the dataset index concerned, or -1 */
    int32_t worker;       /* the worker concerned, or -1 */
    int32_t reserved[27];
    /* What failed, where, and what to do. Control characters are written out, as \n or \x1b. */
    char message[1024];
} stoker_error;

/* Fills `err` and returns `status`; for callbacks: `return stoker_fail(err, ...)`. */
STOKER_API stoker_status stoker_fail(stoker_error *err, stoker_status status, const char *format,
                                     ...) STOKER_PRINTF(3, 4);

/* Move up to `size` bytes, as read(2) and write(2) do: return the count, or -1 with errno set.
 * Short counts and EINTR are fine. A reader returns 0 at its end. */
typedef int64_t (*stoker_read_fn)(void *user, void *data, size_t size);
typedef int64_t (*stoker_write_fn)(void *user, const void *data, size_t size);

/* ---- Tensors --------------------------------------------------------------------------------- */

typedef enum stoker_dtype {
    STOKER_BOOL = 1,
    STOKER_INT8,
    STOKER_INT16,
    STOKER_INT32,
    STOKER_INT64,
    STOKER_UINT8,
    STOKER_UINT16,
    STOKER_UINT32,
    STOKER_UINT64,
    STOKER_FLOAT16,
    STOKER_BFLOAT16,
    STOKER_FLOAT32,
    STOKER_FLOAT64,
    STOKER_COMPLEX64,
    STOKER_COMPLEX128,
    STOKER_FLOAT8_E4M3FN,
    STOKER_FLOAT8_E5M2
} stoker_dtype;

/* Bytes per element, and the name that configs use; 0 and "unknown" for any other value. */
STOKER_API size_t stoker_dtype_size(stoker_dtype dtype);
STOKER_API const char *stoker_dtype_name(stoker_dtype dtype);

/* What a field's elements mean. */
typedef enum stoker_kind {
    STOKER_KIND_ARRAY = 0,
    STOKER_KIND_TEXT,          /* UTF-8, as uint8 with no terminator */
    STOKER_KIND_BYTES,         /* opaque uint8 */
    STOKER_KIND_IMAGE,         /* pixels; a dataset gives uint8 [height, width, 3] */
    STOKER_KIND_AUDIO,         /* decoded sound; in batches only */
    STOKER_KIND_ENCODED_IMAGE, /* an image file's bytes, which the loader decodes */
    STOKER_KIND_ENCODED_AUDIO, /* a sound file's bytes, which the loader decodes */
    STOKER_KIND_VIDEO,         /* decoded frames; in batches only */
    STOKER_KIND_ENCODED_VIDEO, /* a video file's bytes, which the loader decodes */
    /* These have an entry for each object in an image, and move as the image does. */
    STOKER_KIND_BOXES,     /* float32 [objects, 4]: x0, y0, x1 and y1, in pixels */
    STOKER_KIND_KEYPOINTS, /* float32 [objects, points, 2 or 3]: x, y and perhaps visibility */
    STOKER_KIND_MASKS,     /* uint8 [objects, height, width]: 0 outside the object */
    /* Masks as COCO's run lengths, in uint32 words: objects, height, width, and for each object the
     * number of its runs and then their lengths. Runs go down the columns, and the first is of 0.
     */
    STOKER_KIND_ENCODED_MASKS
} stoker_kind;

typedef enum stoker_device { STOKER_DEVICE_CPU = 0, STOKER_DEVICE_CUDA } stoker_device;

#define STOKER_MAX_DIMS 8
#define STOKER_VARIABLE (-1) /* in a shape: an axis whose length is not fixed */

/* A C-contiguous array, aligned to 256 bytes. The library owns the struct. */
typedef struct stoker_tensor {
    const char *name;
    void *data; /* writable; a device pointer on a GPU; NULL in a schema */
    size_t bytes;
    stoker_dtype dtype;
    stoker_kind kind;
    stoker_device device;
    int device_index;
    int ndim;
    int64_t shape[STOKER_MAX_DIMS];
    int64_t strides[STOKER_MAX_DIMS]; /* in elements */
} stoker_tensor;

/* ---- Your own datasets ----------------------------------------------------------------------- */

enum {
    STOKER_FIELD_APPLY_EXIF = 1,      /* turn an encoded image as its EXIF orientation says */
    STOKER_FIELD_ALLOW_TRUNCATED = 2, /* decode what there is of a truncated image or video */
    STOKER_FIELD_HAS_BACKGROUND = 4,  /* set by STOKER_FIELD_BACKGROUND */
    STOKER_FIELD_PER_OBJECT = 8 /* an array with an entry for each box, which leaves with it */
};

/* The flags that lay a transparent encoded image over a colour, whose levels run from 0 to 255.
 * Without them its alpha is dropped. */
#define STOKER_FIELD_BACKGROUND(red, green, blue)                                                  \
    (STOKER_FIELD_HAS_BACKGROUND | (255U & (red)) << 24 | (255U & (green)) << 16 |                 \
     (255U & (blue)) << 8)

/* One named part of every sample. Dots in a name nest it ("meta.id"). The shape is one sample's,
 * with at most STOKER_MAX_DIMS - 1 axes; a STOKER_VARIABLE axis makes the field ragged. Text, bytes
 * and encoded fields are always uint8 [STOKER_VARIABLE], and need no dtype or shape here. */
typedef struct stoker_field {
    size_t struct_size;
    const char *name;
    stoker_dtype dtype;
    int ndim;
    int64_t shape[STOKER_MAX_DIMS];
    stoker_kind kind;
    unsigned flags;
    const char *const *class_names; /* for a label: what each value stands for; optional */
    int64_t class_count;
} stoker_field;

typedef struct stoker_worker_info {
    int id;        /* 0 to count - 1; a replacement takes the dead worker's id */
    int count;     /* 1 under `workers: 0` */
    uint64_t seed; /* differs by seed, rank and id. For data, prefer stoker_sample_seed */
    int done_fd;   /* readable once the loader is closing; -1 under `workers: 0` */
} stoker_worker_info;

/* The sample that a callback is filling; valid during the callback only. */
typedef struct stoker_sample stoker_sample;

/* Where the value of a fixed-shape field goes: the sample's own row of the batch, which holds stale
 * bytes, so write all of it. `field` counts in stoker_dataset.fields. NULL for any other field. */
STOKER_API void *stoker_sample_data(stoker_sample *sample, int field);

/* Room for a ragged field's value, with `length` entries along its one variable axis, or with a
 * whole shape. Calling again resizes and keeps the leading bytes, as realloc does. A field that is
 * never reserved is empty. NULL means failure: return any error, and the loader reports the cause.
 */
STOKER_API void *stoker_sample_reserve(stoker_sample *sample, int field, int64_t length);
STOKER_API void *stoker_sample_reserve_shape(stoker_sample *sample, int field,
                                             const int64_t *shape);

/* Random bits that depend only on the seed, the epoch and the sample's position in it. */
STOKER_API uint64_t stoker_sample_seed(const stoker_sample *sample);
STOKER_API int64_t stoker_sample_epoch(const stoker_sample *sample);
STOKER_API const stoker_worker_info *stoker_sample_worker(const stoker_sample *sample);

/* Says where the sample comes from (a file, a member), for errors met while decoding it. */
STOKER_API void stoker_sample_set_origin(stoker_sample *sample, const char *format, ...)
    STOKER_PRINTF(2, 3);

#define STOKER_POSITION_MAX 256

/* One of the disjoint parts in which a stream is read. The lanes of all ranks together must yield
 * every sample once. */
typedef struct stoker_lane {
    int64_t id; /* 0 to count - 1, across all ranks */
    int64_t count;
    int64_t pass;  /* how many times the lane was read before: the epoch, unless epoch_steps */
    uint64_t seed; /* from the seed and the pass; the same in all lanes */
    bool shuffle;
    const void *position; /* what `tell` gave, to go on from there; NULL at the start */
    size_t position_size;
    /* Under `job_lanes`, about this many lanes make up a step, so each needs only that share of a
     * shuffle buffer. Otherwise 0. */
    int64_t peers;
} stoker_lane;

/* A map dataset sets `length` and `fill`; a stream sets `open_lane` and `read`.
 *
 * The callbacks run in forked workers, which see the caller's memory as it was at stoker_open, and
 * under `workers: 0` in the caller's thread. For the same arguments they must give the same bytes,
 * since a dead worker's work is done again. Their STOKER_ERROR_TIMEOUT reaches the caller as
 * STOKER_ERROR_IO. `user` and `fields` must outlive the loader. */
typedef struct stoker_dataset {
    size_t struct_size;
    void *user;
    const stoker_field *fields;
    int field_count;

    int64_t length;
    stoker_status (*fill)(void *user, int64_t index, stoker_sample *sample, stoker_error *err);
    /* Optional, and used when every field has a fixed shape and no transform: fills `count` rows,
     * which lie one after another from columns[field]. After a failure, `fill` finds the sample. */
    stoker_status (*fill_many)(void *user, const int64_t *indices, int64_t count,
                               void *const *columns, stoker_error *err);
    /* Optional: writes a name for a sample, as snprintf does, without reading it. Also called in
     * the caller's process. */
    void (*describe)(void *user, int64_t index, char *text, size_t capacity);
    /* Optional, for bucketing and packing: the length of a field's variable axis in one sample,
     * without reading it; or -1 if that is not known. Also called in the caller's process.
     * Without it, sizes are measured at open. */
    int64_t (*size)(void *user, int64_t index, int field);
    /* Optional, and used once fills are seen to wait: brings a sample that some worker will soon
     * fill into a cache that all share, such as the page cache. It may wait, and runs on several
     * threads of a worker at once, beside `fill`. */
    void (*read_ahead)(void *user, int64_t index);

    int64_t max_lanes; /* how many lanes the stream can be split into; 0 means 1 */
    bool single_pass;  /* it cannot be read again (a socket), so it neither recovers nor resumes */
    stoker_status (*open_lane)(void *user, const stoker_lane *lane, void **cursor,
                               stoker_error *err);
    /* Returns STOKER_END after the last sample. An error stands for one bad sample: the next call
     * must go past it, or end the lane. */
    stoker_status (*read)(void *cursor, stoker_sample *sample, stoker_error *err);
    /* Optional: writes up to STOKER_POSITION_MAX bytes from which open_lane can give the next
     * sample, and returns their count; or returns 0 where it cannot, and the loader will replay
     * from the last position that it was told. */
    size_t (*tell)(void *cursor, void *position);
    void (*close_lane)(void *cursor); /* optional */

    /* Optional: run in each worker before its first sample, and when it leaves in good order. */
    stoker_status (*worker_init)(void *user, const stoker_worker_info *info, stoker_error *err);
    void (*worker_exit)(void *user, const stoker_worker_info *info);

    uint64_t fingerprint;      /* optional: changes when the data does, so old states are refused */
    void (*close)(void *user); /* plugins only: frees `user` when the loader closes */
} stoker_dataset;

/* What a `plugin` dataset's library exports under this name. `options` is the config's
 * dataset.options as JSON text, and `directory` is the one that its relative paths start from.
 * `dataset` arrives zeroed, with struct_size set. */
STOKER_API stoker_status stoker_plugin_open(const char *options, const char *directory,
                                            stoker_dataset *dataset, stoker_error *err);

/* ---- Your own transforms --------------------------------------------------------------------- */

/* One use of a transform in a config. The library owns the struct, and all but `state` is valid
 * during `open` only. */
typedef struct stoker_step {
    const char *options;   /* what the config gives the step, as JSON text; "{}" for nothing */
    const char *directory; /* where its relative paths start */
    /* Up to a NULL: the one field of a step under `transforms`, as the steps before leave it, or
     * all the fields of the batch for one under `batch_transforms`. */
    const stoker_field *const *inputs;

    /* The rest is for `open` to set. The outputs and their names must last until `close`.
     *
     * Under `transforms` they take the input's place, and the default is one that is like it. One
     * without a name gets the input's, and several can only come from a field's last step.
     * Under `batch_transforms` they have fixed shapes, and the default is none. Each is added to
     * the batch, or takes the place of the fixed-shape field of its name. */
    const stoker_field *outputs;
    int output_count;
    void *state; /* for the other callbacks; arrives as `user` */
} stoker_step;

/* A batch that is filled and not yet handed over. The library owns the struct. */
typedef struct stoker_draft {
    int64_t rows;
    int64_t epoch;
    uint64_t seed;          /* depends only on the seed, the epoch and the batch's position */
    const int64_t *indices; /* as stoker_batch_indices */
    const bool *valid;
    const stoker_tensor *const *tensors; /* up to a NULL; their values may be changed in place */
    void *const *outputs; /* the rows of each output, which hold stale bytes: write all */
} stoker_draft;

/* One of the draft's tensors by name, or NULL. */
STOKER_API const stoker_tensor *stoker_draft_get(const stoker_draft *draft, const char *name);

/* A step that configs can name; it hides a built-in step of the same name. It sets one of the two
 * `apply` callbacks, or both. They run as a dataset's do, and must likewise give the same bytes for
 * the same arguments. `user` and `name` must outlive the loader. */
typedef struct stoker_transform {
    size_t struct_size;
    void *user;
    const char *name;
    /* Optional: runs inside stoker_open, once for each use. */
    stoker_status (*open)(void *user, stoker_step *step, stoker_error *err);
    /* For `transforms`. `input` is one sample's value, decoded, and need not be aligned past its
     * dtype. Write the outputs as `fill` writes fields; the seed of `output` is this step's own.
     * Under `workers: 0`, STOKER_INTERRUPTED has the effect of stoker_interrupt. */
    stoker_status (*apply_to_sample)(void *state, const stoker_tensor *input, stoker_sample *output,
                                     stoker_error *err);
    /* For `batch_transforms`. An error fails the batch, whatever `on_error` says. */
    stoker_status (*apply_to_batch)(void *state, const stoker_draft *batch, stoker_error *err);
    void (*close)(void *state); /* optional: runs once for each `open` that succeeded */
    /* A promise that it leaves every pixel of an image in its place, as a change of colour does, so
     * that a mask or boxes may follow that image. */
    bool keeps_places;
} stoker_transform;

/* What a library under `plugins` exports: its transform number `index`, from 0 up to a NULL. */
STOKER_API const stoker_transform *stoker_plugin_transform(int index);

/* ---- Configuration --------------------------------------------------------------------------- */

typedef enum stoker_event_type {
    STOKER_EVENT_NOTE,     /* a choice that the loader made, such as running unpinned */
    STOKER_EVENT_WARNING,  /* probably a mistake */
    STOKER_EVENT_RESTART,  /* a worker died and was replaced */
    STOKER_EVENT_REPLACED, /* a bad sample got a stand-in */
    STOKER_EVENT_PROGRESS  /* long work inside stoker_open, such as indexing */
} stoker_event_type;

typedef struct stoker_event {
    stoker_event_type type;
    const char *message;
    int worker;     /* or -1 */
    int64_t sample; /* or -1 */
    int64_t done;   /* progress: done == total in the last event, */
    int64_t total;  /* and until then total is 0 if unknown */
} stoker_event;

/* Every member is optional. `user` must outlive the loader. */
typedef struct stoker_hooks {
    size_t struct_size;
    void *user;
    /* Runs on the caller's thread, inside stoker_open and the stoker_next calls. It must not call
     * the loader, and `event` is valid only until it returns. */
    void (*log)(void *user, const stoker_event *event);
    /* As in stoker_dataset; init runs before the dataset's, and exit after it. */
    stoker_status (*worker_init)(void *user, const stoker_worker_info *info, stoker_error *err);
    void (*worker_exit)(void *user, const stoker_worker_info *info);
    /* As for pthread_atfork, around each fork of ours: the fork server's, on the thread that calls
     * stoker_open, and each worker's, in the server. For language runtimes. */
    void (*before_fork)(void *user);
    void (*after_fork)(void *user, bool in_child); /* also after a fork that failed */
    /* For callers that cannot reach stoker_interrupt when a signal comes. Asked on the caller's
     * thread, some 40 times a second, while stoker_open indexes and while stoker_next waits or
     * works. True makes that call return STOKER_INTERRUPTED. It may read the loader's statistics
     * and save its state, but not move or close it. */
    bool (*interrupted)(void *user);
} stoker_hooks;

typedef struct stoker_config stoker_config;

STOKER_API stoker_status stoker_config_new(stoker_config **config, stoker_error *err);

/* Reads a YAML or JSON file, whose relative paths start from its own folder. The keys under
 * `dataset` and the transforms are checked by stoker_open, and all others here. */
STOKER_API stoker_status stoker_config_load(stoker_config **config, const char *path,
                                            stoker_error *err);

/* Looks at the start of some data (a file, a folder or a pattern, in any store) and makes a config
 * that reads it. Unless `write` is NULL, it also gives that the config as YAML, with comments.
 * STOKER_ERROR_ARGUMENT for a file that seems to be a config itself. */
STOKER_API stoker_status stoker_config_guess(stoker_config **config, const char *path,
                                             stoker_write_fn write, void *user, stoker_error *err);

/* Sets one option, such as "batch_size", "dataset.path" or "transforms.image.0.resize.size";
 * "transforms.image.+" appends to a list. A value in [] or {} is read as YAML, and any other as it
 * stands; "null" restores the default. Relative paths start from the current directory. A failure
 * leaves the config as it was. */
STOKER_API stoker_status stoker_config_set(stoker_config *config, const char *key,
                                           const char *value, stoker_error *err);

/* What is written for an option, such as "part" or "pack.length": its text, "" for a map or a list,
 * or NULL if it is not set. The text lasts until the config changes. */
STOKER_API const char *stoker_config_get(const stoker_config *config, const char *key);

/* Each copies the struct or array that it is given, and takes the place of the option `dataset`,
 * `subset` or `weights`. */
STOKER_API stoker_status stoker_config_set_dataset(stoker_config *config,
                                                   const stoker_dataset *dataset,
                                                   stoker_error *err);
STOKER_API stoker_status stoker_config_set_indices(stoker_config *config, const int64_t *indices,
                                                   int64_t count, stoker_error *err);
STOKER_API stoker_status stoker_config_set_weights(stoker_config *config, const double *weights,
                                                   int64_t count, stoker_error *err);
STOKER_API stoker_status stoker_config_set_hooks(stoker_config *config, const stoker_hooks *hooks,
                                                 stoker_error *err);

/* Copies the struct, and lets the config's steps name it. */
STOKER_API stoker_status stoker_config_add_transform(stoker_config *config,
                                                     const stoker_transform *transform,
                                                     stoker_error *err);

/* Loaders opened from it are not affected. NULL is fine. */
STOKER_API void stoker_config_free(stoker_config *config);

/* Writes the reference of all options, dataset types and transforms, as Markdown. */
STOKER_API stoker_status stoker_write_reference(stoker_write_fn write, void *user,
                                                stoker_error *err);

/* ---- The loader ------------------------------------------------------------------------------ */

typedef struct stoker_loader stoker_loader;
typedef struct stoker_batch stoker_batch;

/* Opens the dataset and starts the workers on the first batches. Under `start: fork` it forks, so
 * no other thread may hold a lock that your callbacks need. */
STOKER_API stoker_status stoker_open(stoker_loader **loader, const stoker_config *config,
                                     stoker_error *err);

/* Ends the workers and threads: at the next sample, or by force after `shutdown_grace`. Batches
 * still held stay valid until released. NULL is fine. */
STOKER_API void stoker_close(stoker_loader *loader);

/* Waits for the next batch, which is yours until you release it. Without STOKER_OK it is NULL.
 *
 * STOKER_END closes an epoch, and the next call starts another. A bad sample, a callback's error or
 * a driver's error comes at its batch's turn and uses up that step; the next call goes on. After
 * STOKER_INTERRUPTED, STOKER_ERROR_TIMEOUT, STOKER_ERROR_UNAVAILABLE, STOKER_ERROR_MEMORY for
 * holding too many batches, or STOKER_ERROR_SYSTEM for a read that a remote store refused, the next
 * call waits for the same batch. STOKER_ERROR_WORKER is final. */
STOKER_API stoker_status stoker_next(stoker_loader *loader, stoker_batch **batch,
                                     stoker_error *err);

/* As stoker_next, but returns STOKER_AGAIN instead of waiting for the workers. */
STOKER_API stoker_status stoker_try_next(stoker_loader *loader, stoker_batch **batch,
                                         stoker_error *err);

/* A descriptor that is readable when stoker_try_next is worth calling. Only poll it. */
STOKER_API int stoker_fd(const stoker_loader *loader);

/* Makes the stoker_next in progress, or else the next one, return STOKER_INTERRUPTED. Safe on any
 * thread and in a signal handler, until stoker_close is called. */
STOKER_API void stoker_interrupt(stoker_loader *loader);

/* Goes to a step of an epoch, keeping the workers; (epoch, 0) sets the epoch, or rewinds it. A
 * stream can only go to step 0, unless it is mixed, packed or bucketed under `epoch_steps`. A
 * single_pass one can only go to where it stands anyway. */
STOKER_API stoker_status stoker_seek(stoker_loader *loader, int64_t epoch, int64_t step,
                                     stoker_error *err);

/* Draws from a copy of these dataset indices from now on: in this order, unless `shuffle` is set.
 * The current epoch starts again. All ranks pass the same list. */
STOKER_API stoker_status stoker_set_indices(stoker_loader *loader, const int64_t *indices,
                                            int64_t count, stoker_error *err);

/* Gives the next batch, and all after it, this many rows, keeping the workers and the place in the
 * order. All ranks call it at the same step. The schema changes, and batches that you hold do not.
 * Not under `bucket`, or for a single_pass stream. A failure changes nothing. */
STOKER_API stoker_status stoker_set_batch_size(stoker_loader *loader, int64_t size,
                                               stoker_error *err);

/* Steps in the current epoch, the same on every rank. Without `epoch_steps` it is -1 for a stream,
 * and for data that is packed or bucketed as it is read. Under any other `bucket` or `pack`, epochs
 * then differ a little, and the first call in each plans the whole epoch. */
STOKER_API int64_t stoker_length(const stoker_loader *loader);

/* The tensors of a full batch, for index 0 upwards until NULL; STOKER_VARIABLE where sizes vary. */
STOKER_API const stoker_tensor *stoker_schema(const stoker_loader *loader, int index);

/* What a label field's values stand for. Returns NULL, and a count of 0, if they have no names. */
STOKER_API const char *const *stoker_class_names(const stoker_loader *loader, const char *field,
                                                 int64_t *count);

/* For a field that `tokenize` makes, a number above all the ids that it can hold; else 0. */
STOKER_API int64_t stoker_vocab_size(const stoker_loader *loader, const char *field);

typedef enum stoker_pin { STOKER_PIN_OFF = 0, STOKER_PIN_REGISTER, STOKER_PIN_STAGING } stoker_pin;

/* What the loader settled on at open. */
typedef struct stoker_info {
    int64_t samples;    /* in the dataset; -1 for a stream */
    int64_t batch_size; /* under `bucket`, the most rows */
    int workers;
    int prefetch; /* the most batches ahead */
    int rank;
    int world_size;
    int lanes; /* on this rank; 0 for a map dataset */
    stoker_device device;
    int device_index;
    stoker_pin pin;
    const char *pin_name; /* "off", "register" or "staging" */
    const char *pin_reason;
    int numa_node; /* or -1 */
    const char *numa_reason;
    int finished_fields;       /* those that the GPU finishes, under `finish: device` */
    const char *finish_reason; /* why it finishes no more; or "" */
    const char *cache_scope;   /* of the image caches: "machine", "loader", or "off" with none */
    const char *cache_reason;  /* why, and whether seek tables last on disk */
} stoker_info;

/* Counts since open. */
typedef struct stoker_stats {
    int64_t epoch; /* where the next call stands */
    int64_t step;
    int64_t batches; /* handed over */
    int64_t samples; /* their rows, without padding */
    int64_t failed_batches;
    int64_t replaced_samples;
    int64_t restarts;
    int64_t slots;
    int64_t slot_bytes;        /* shared memory of all slots together */
    double wait_seconds;       /* the caller, waiting for batches */
    double work_seconds;       /* all workers, filling batches */
    double worker_cpu_seconds; /* processor time of the workers now alive */
    double read_seconds;       /* these three make up work_seconds */
    double decode_seconds;
    double transform_seconds;
    double pin_seconds;       /* the pin thread: registering, staging and queueing copies */
    double copy_seconds;      /* with a copy to the GPU under way, as seen from the host */
    int64_t images;           /* image files that were needed, also for batches still ahead, */
    int64_t seek_cache_hits;  /* those decoded with a seek table, */
    int64_t pixel_cache_hits; /* and those not decoded at all */
    int64_t seek_cache_bytes; /* what this loader has put into each cache */
    int64_t pixel_cache_bytes;
    int64_t sequence_cells; /* of padded and packed fields in the batches handed over, */
    int64_t padding_cells;  /* and those of them that are padding */
    int64_t requests;       /* to remote stores, also while opening and reading ahead, */
    int64_t retries;        /* and those of them that repeated a failed or slow one */
    int64_t fetched_bytes;
    int64_t remote_reads;    /* of samples' bytes, */
    int64_t disk_cache_hits; /* and those of them that did not wait for the network */
    double network_seconds;  /* the part of read_seconds that did */
} stoker_stats;

/* The loader owns both. The statistics are a snapshot, which the next call of this overwrites. */
STOKER_API const stoker_info *stoker_get_info(const stoker_loader *loader);
STOKER_API const stoker_stats *stoker_get_stats(stoker_loader *loader);

/* One source of a `mix`. */
typedef struct stoker_source_stats {
    const char *name;
    int64_t samples; /* handed over by this loader since open; under `pack`, documents begun */
    int64_t tokens;  /* theirs, without padding: the entries of the first field that is a row of
                        integers, or what was packed */
    double passes;   /* how often the whole run has gone through it, on all ranks together */
} stoker_source_stats;

/* One for each source, in a snapshot like the statistics; NULL and 0 for any other dataset. */
STOKER_API const stoker_source_stats *stoker_get_source_stats(stoker_loader *loader, int *count);

/* Where the time went, since stoker_open or stoker_begin_report. */
typedef struct stoker_report {
    double seconds;
    double samples_per_s;
    double batches_per_s;
    double tokens_per_s; /* cells of padded and packed fields, without the padding */
    double read_seconds; /* these four make up the time of all workers */
    double decode_seconds;
    double transform_seconds;
    double idle_seconds;
    double pin_seconds; /* these three as in stoker_stats */
    double copy_seconds;
    double wait_seconds;
    double wait_p50_seconds; /* for one batch, to within 4% */
    double wait_p99_seconds;
    double worker_cpu_s_per_sample; /* under `workers: 0`, the time of filling */
    int64_t memory_bytes;           /* now: slots, caches and the workers' own pages */
    double seek_cache_share;        /* of the images, from 0 to 1 */
    double pixel_cache_share;
    double padding_share;
    const char *verdict;   /* one sentence: what limits the pipeline, and which option to change */
    double requests_per_s; /* to remote stores */
    double fetched_bytes_per_s;
    double disk_cache_share; /* of the remote reads */
    double network_seconds;  /* the part of read_seconds that waited for the network */
} stoker_report;

/* Begin one after a warm-up. Getting one takes milliseconds, and overwrites the last, which the
 * loader owns. Both also take a new snapshot of the statistics. */
STOKER_API void stoker_begin_report(stoker_loader *loader);
STOKER_API const stoker_report *stoker_get_report(stoker_loader *loader);

/* The process that is worker `id` now, or 0 if there is none at the moment. */
STOKER_API int stoker_worker_pid(stoker_loader *loader, int id);

/* ---- Batches --------------------------------------------------------------------------------- */

/* A tensor by name, or by index from 0 upwards; NULL if there is none. A ragged field `x` comes
 * with `x_offsets`, and a padded one with `x_lengths`. Valid until the batch is released. */
STOKER_API const stoker_tensor *stoker_batch_get(const stoker_batch *batch, const char *name);
STOKER_API const stoker_tensor *stoker_batch_at(const stoker_batch *batch, int index);

/* As stoker_batch_get, but fails unless dtype and shape are these. STOKER_VARIABLE matches any
 * length, and a NULL `shape` any `ndim` axes. */
STOKER_API stoker_status stoker_batch_expect(const stoker_batch *batch, const char *name,
                                             stoker_dtype dtype, int ndim, const int64_t *shape,
                                             const stoker_tensor **tensor, stoker_error *err);

STOKER_API int64_t stoker_batch_epoch(const stoker_batch *batch);
STOKER_API int64_t stoker_batch_step(const stoker_batch *batch);
STOKER_API int64_t stoker_batch_rows(const stoker_batch *batch);

/* One entry a row, always in host memory. The index is that of the sample in the row, and -1 for
 * padding; a stream's is (count within its lane) * (all lanes) + lane. A packed row has its first
 * document's. A row is not valid if it is padding or a bad sample's stand-in. */
STOKER_API const int64_t *stoker_batch_indices(const stoker_batch *batch);
STOKER_API const bool *stoker_batch_valid(const stoker_batch *batch);

/* Gives the batch back, and asserts that all reads of it are over, a GPU's too. NULL is fine. */
STOKER_API void stoker_batch_release(stoker_batch *batch);

/* ---- GPUs ------------------------------------------------------------------------------------ */

/* A CUstream or cudaStream_t of the device's primary context; NULL is the default stream. */
typedef void *stoker_stream;

/* Names the stream that will read device batches. From then on a batch is handed over as soon as
 * its copy is queued, and that stream waits for the copy. Until then, the caller does. */
STOKER_API void stoker_set_stream(stoker_loader *loader, stoker_stream stream);

/* Gives a device or pinned batch back once the work now queued on `stream` is over, without waiting
 * for it. For any other batch it is a plain release. After a failure you still hold the batch. */
STOKER_API stoker_status stoker_batch_release_on(stoker_batch *batch, stoker_stream stream,
                                                 stoker_error *err);

/* Exports a tensor with no copy, as DLPack 1.x or in the older struct. The export keeps the batch's
 * memory until its deleter is called, which any thread may do, also after stoker_close. For a
 * device or pinned batch, `stream` is the one that will read it: it waits for the copy, and the
 * memory is reused only after its work. The loader uses that stream shortly after the deleter has
 * run, so do not destroy it. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;
STOKER_API stoker_status stoker_batch_to_dlpack(stoker_batch *batch, const char *name,
                                                stoker_stream stream,
                                                struct DLManagedTensorVersioned **tensor,
                                                stoker_error *err);
STOKER_API stoker_status stoker_batch_to_legacy_dlpack(stoker_batch *batch, const char *name,
                                                       stoker_stream stream,
                                                       struct DLManagedTensor **tensor,
                                                       stoker_error *err);

/* Writes a report on this machine and build: CPUs, memory limits, NUMA, the driver, the pin modes
 * that work, and formats. It initialises CUDA where there is a driver. */
STOKER_API stoker_status stoker_write_diagnosis(stoker_write_fn write, void *user,
                                                stoker_error *err);

/* Writes a report on a file or a folder in a remote store: as whom it is read, and how fast. That
 * reads for a few seconds. If it cannot be read, the report has what was learnt, and `err` why. */
STOKER_API stoker_status stoker_write_url_diagnosis(const char *url, stoker_write_fn write,
                                                    void *user, stoker_error *err);

/* Builds the indexes that the config's dataset needs, whatever `dataset.index` says, and writes
 * them to one local file. That serves any copy of the data, when `dataset.index` names it. */
STOKER_API stoker_status stoker_write_index(const stoker_config *config, const char *path,
                                            stoker_error *err);

/* ---- Saving and resuming --------------------------------------------------------------------- */

/* A state is a short JSON text that says which batch comes next. It counts batches handed over, and
 * for a map dataset its place is the same on every rank, so one rank's serves all. */

/* Writes the text and a terminator. `*size`, without the terminator, is set even when the call
 * fails because `capacity` is too small; so a capacity of 0 asks for the size. */
STOKER_API stoker_status stoker_state_save(stoker_loader *loader, char *text, size_t capacity,
                                           size_t *size, stoker_error *err);
/* Replaces the file atomically: a crash leaves the old state or the new. Follows symbolic links and
 * keeps the file's mode; a FIFO or a device is written to. */
STOKER_API stoker_status stoker_state_save_file(stoker_loader *loader, const char *path,
                                                stoker_error *err);
STOKER_API stoker_status stoker_state_write(stoker_loader *loader, stoker_write_fn write,
                                            void *user, stoker_error *err);

/* Each goes on from a state, keeping the workers. One that is damaged, or from other data or
 * another order, gives STOKER_ERROR_STATE and changes nothing. The reader is read to its end. */
STOKER_API stoker_status stoker_state_load(stoker_loader *loader, const char *text, size_t size,
                                           stoker_error *err);
STOKER_API stoker_status stoker_state_load_file(stoker_loader *loader, const char *path,
                                                stoker_error *err);
STOKER_API stoker_status stoker_state_read(stoker_loader *loader, stoker_read_fn read, void *user,
                                           stoker_error *err);

#ifdef __cplusplus
}
#endif

#endif
