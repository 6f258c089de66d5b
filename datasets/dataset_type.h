/* The built-in datasets. Each opens into the same stoker_dataset that users fill for their own.
 *
 * Opening runs in the trainer (and again in a spawned fork server), which may also read a few
 * samples. Workers close all descriptors that they inherit, so a dataset maps what it needs, or
 * opens files anew in each process. Users' code is the one exception. */
#ifndef STOKER_DATASETS_DATASET_TYPE_H
#define STOKER_DATASETS_DATASET_TYPE_H

#include "base/config/options.h"

/* So little is indexed, and measured by built-in steps, in a moment. */
#define QUICKLY_READ_BYTES ((int64_t)8 << 20)

typedef struct dataset_context {
    const char *cache_dir;             /* for indexes; perhaps not made yet; NULL to keep none */
    const stoker_hooks *hooks;         /* for base/log.h; valid only while opening */
    struct open_files *open_files;     /* a mix's, which outlives its sources; or NULL */
    struct index_collector *collector; /* gets each index, to publish it; or NULL */
    const buffer *given;               /* of given_dataset; or NULL */
    bool needs_indices; /* the loader's options pick samples by number, so a stream will not do */
    bool mixes_streams; /* a mix's sources may be streams too */
    bool groups_text;   /* it will be tokenized, and packed or bucketed as it is read */
} dataset_context;

/* For the option table of each type that has an index. The index layer reads it by itself. */
#define INDEX_OPTION(settings)                                                                     \
    {                                                                                              \
        "index", OPTION_TEXT, offsetof(settings, index),                                           \
            .help = "a file or URL with the index that `stoker index` wrote, to use in place of "  \
                    "building one"                                                                 \
    }

/* The runs of neighbouring samples that are cheap to read together, such as shards or row groups.
 * The lane order keeps to a few windows of them at a time, and may cut a block anywhere. A saved
 * state rests on `starts`, so they follow from the files' content alone, wherever those lie and
 * whichever fields are read. */
typedef struct dataset_blocks {
    const int64_t *starts; /* each one's first sample, rising from 0; a block may be empty */
    int64_t count;         /* with 0 and no `starts`, all samples are one block */
    int64_t bytes;         /* of all samples, as they are held while in use; an estimate will do */
    int64_t grain_bytes;   /* the most that reading one sample brings in, such as a page; or 0 */
    bool are_costly; /* fetched or unpacked, so that a shuffle uses lanes unless told not to */
} dataset_blocks;

/* Tells of each file that a dataset's fingerprint rests on, by the name that it has there. */
typedef void (*file_visitor)(void *visitor, const char *name, int64_t size);
typedef void (*file_lister)(void *user, file_visitor visit, void *visitor);

/* The samples that one source gives to a mix. */
typedef struct mix_part {
    int64_t start, length;
    double weight;
    dataset_blocks blocks; /* counted from `start` */
    const char *name;      /* "outer/inner" within another mix */
    bool is_named;         /* else the name is, or holds, a source's number */
    uint64_t fingerprint;  /* of its data and its length */
    int source;            /* in the schedule, */
    double share;          /* and its weight for each unit of the weight there */
    double row_share;      /* the same where whole rows are drawn, so that no length matters */
    bool lacks_sizes;      /* that `weigh: tokens` needs otherwise */
    file_lister list_files;
    void *user;        /* for that */
    int64_t max_lanes; /* of a stream, whose length is 0; else 0 */
} mix_part;

/* Where some consecutive entries of a sample are to go; and as many from one further on, or as many
 * of those as the sample has. */
typedef struct sample_run {
    int64_t index;
    int64_t first, count;
    void *entries, *followers;
    struct prefetcher *ahead; /* going through what find_run gave; or NULL */
} sample_run;

/* Calls with the same `now`, a clock reading, look at each file once. */
typedef stoker_status (*run_reader)(void *user, const sample_run *run, int64_t now,
                                    stoker_error *err);

/* Writes every sample's value of a field that is one integer. False if it would have to read them.
 */
typedef bool (*label_reader)(void *user, int field, int64_t *labels);

/* What a built-in dataset may offer beyond a stoker_dataset. Every member is optional. */
typedef struct dataset_extras {
    const mix_part *parts;
    int part_count;
    const struct mix_schedule *schedule; /* with `parts` */
    /* With `parts`, in place of `open_lane`: for one that is a stream. */
    stoker_status (*open_part)(void *user, int part, const stoker_lane *lane, void **cursor,
                               stoker_error *err);
    file_lister list_files; /* so that a refused state can name the file */
    int64_t max_job_lanes;  /* of a stream, if that is more than its `max_lanes` */
    label_reader read_labels;
    dataset_blocks blocks;
    /* Called in a worker before its first sample in the lane order, and when the number changes:
     * the bytes of the windows that all of this rank's workers read from at any one time. */
    void (*expect_working_set)(void *user, int64_t bytes);
    /* Called before any worker starts: keeps its unpacked pages within so many bytes. Gives how
     * many of those it may come to use. */
    int64_t (*limit_pages)(void *user, int64_t bytes);
    /* Some samples' bytes are fetched. `read_ahead` is then called for all samples, well before
     * their turn and on the thread that fills, so it should not wait. */
    bool is_remote;
    /* Likewise for a run of samples that will all be read soon, in any order. */
    void (*read_ahead_run)(void *user, int64_t first, int64_t count);
    /* As `read_ahead`, for a sample of whose file only the first `bytes` will be read. */
    void (*read_ahead_start)(void *user, int64_t index, int64_t bytes);
    int64_t total_size;     /* the sum of `size` over all samples */
    int64_t unmapping_time; /* what closing may take for its mapped files */
    /* What a field of integers holds in a row of padding, where 0 would mean something. */
    int64_t (*padding_of)(void *user, int field);
    /* For the trainer to call after it has asked for many sizes: whether they can be trusted. */
    stoker_status (*check_sizes)(void *user, stoker_error *err);
    /* With `size` and one field of one axis: reads a run without the rest of its sample. */
    run_reader read_run;
    /* With `read_run`. The first asks the processor for what `size` will need. The second tells
     * where in memory a run lies, or gives nothing. */
    void (*expect_size)(void *user, int64_t index);
    span (*find_run)(void *user, const sample_run *run, int64_t now);
} dataset_extras;

typedef struct dataset_type {
    const char *name;
    const char *help;      /* a short paragraph for the reference, with the fields it gives */
    const option *options; /* with `type` among them */
    /* Optional: the keys of the maps that one of its options holds, and their heading. */
    const option *item_options;
    const char *item_title;
    /* `config` is the `dataset` map, and outlives the dataset. `out` arrives zeroed but for its
     * struct_size; its `close` frees all. A failure leaves nothing to close. */
    stoker_status (*open)(const value *config, const dataset_context *context, stoker_dataset *out,
                          stoker_error *err);
    dataset_extras (*extras)(void *user); /* optional */
    const char *sources_key;              /* for a type that draws from a list of other datasets */
    bool keeps_descriptors;
    bool can_drop_fields; /* with fewer `fields` it gives the same samples, for less reading */
} dataset_type;

/* Ends an `open`, and passes its status on: gives `user` to the dataset, or after a failure closes
 * it. */
static inline stoker_status dataset_adopt(stoker_dataset *out, void *user,
                                          void (*close)(void *user), stoker_status status)
{
    if (status != STOKER_OK) {
        close(user);
        return status;
    }
    out->user = user;
    out->close = close;
    return STOKER_OK;
}

/* `type` is NULL for the caller's own dataset. */
static inline dataset_extras dataset_extras_of(const dataset_type *type, const stoker_dataset *d)
{
    return type && type->extras ? type->extras(d->user) : (dataset_extras){0};
}

static inline int64_t dataset_max_job_lanes(const stoker_dataset *d, const dataset_extras *e)
{
    return e->max_job_lanes > 0 ? e->max_job_lanes : d->max_lanes > 0 ? d->max_lanes : 1;
}

/* Finds the type that `config` names. */
stoker_status dataset_type_find(const value *config, const dataset_type **type, stoker_error *err);

/* Appends the reference of every type, as Markdown; false when memory runs out. */
bool dataset_types_describe(buffer *out);

/* ---- Questions about a `dataset` map, and the sources within it. It may be NULL. ---- */

/* Whether it makes a dataset by itself, when it is laid over another such map. */
bool dataset_is_whole(const value *config);

/* Whether it runs a user's code, which may need the descriptors that it opened. */
bool dataset_keeps_descriptors(const value *config);

/* Takes all other fields out of the map. False if the dataset cannot be read so. */
bool dataset_keep_only(value *config, const char *field);

/* A hash of all in it that decides what each sample holds. */
uint64_t dataset_config_hash(uint64_t hash, const value *config);

/* The same without all that says where the data lies. */
uint64_t dataset_content_hash(uint64_t hash, const value *config);

/* A hash of its files' versions, which a dataset's fingerprint leaves out. */
uint64_t dataset_files_stamp(uint64_t stamp, const value *config);

extern const dataset_type images_dataset_type, tar_dataset_type, table_dataset_type;
extern const dataset_type arrays_dataset_type, tokens_dataset_type, plugin_dataset_type;
extern const dataset_type mix_dataset_type, given_dataset_type, videos_dataset_type;
extern const dataset_type coco_dataset_type, yolo_dataset_type;

#endif
