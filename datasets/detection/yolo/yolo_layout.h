/* Where a YOLO dataset's images, label files and names lie. */
#ifndef STOKER_DATASETS_DETECTION_YOLO_YOLO_LAYOUT_H
#define STOKER_DATASETS_DETECTION_YOLO_YOLO_LAYOUT_H

#include "datasets/dataset_type.h"
#include "storage/paths/braces.h"
#include "storage/paths/paths.h"

enum { PATH_ROOM = 2 * PATH_MAX };

/* ---- data.yaml and its like ---- */

/* A zeroed one is empty. */
typedef struct yolo_description {
    value *yaml; /* or NULL */
    char folder[PATH_MAX];
    text_list names; /* by class; a number that is skipped has an empty one */
} yolo_description;

bool is_yaml_name(const char *path);

/* Reads a data.yaml, or a text file with a name on each line. */
stoker_status description_read(const char *path, yolo_description *out, stoker_error *err);
/* The same for whichever lies in one of these folders, or a little above the first. There may be
 * none. */
stoker_status description_seek(const char *images, const char *labels, yolo_description *out,
                               stoker_error *err);
/* Replaces its names by a list, or a map from numbers. */
stoker_status description_take_names(const value *names, yolo_description *out, stoker_error *err);
/* The folders or lists of one of its parts, such as `val`. */
stoker_status description_list_split(const yolo_description *d, const char *split, text_list *out,
                                     stoker_error *err);
void description_free(yolo_description *d);

/* Writes the folder that a path lies in, without a slash at the end. */
void folder_of(const char *path, char out[PATH_MAX]);

/* ---- Images ---- */

typedef struct yolo_image {
    uint64_t path; /* an offset into `paths` */
    uint32_t source;
    int64_t size;       /* or SIZE_UNKNOWN */
    uint64_t version;   /* of a remote one */
    int64_t label_size; /* NO_LABEL_FILE; or SIZE_UNKNOWN, if the store cannot list */
    uint64_t label_version;
} yolo_image;

enum { NO_LABEL_FILE = -2 };

/* A folder of images, or a list of them. */
typedef struct yolo_source {
    char named[PATH_MAX]; /* the folder as it was named, which may be a link */
    char real[PATH_MAX];  /* what the paths of its images start with; empty for a list */
    int rule;             /* by which an image gives the name of its label file */
    int64_t first, end;   /* its images */
} yolo_source;

/* A zeroed one is empty. */
typedef struct yolo_layout {
    buffer paths, images, sources;
    char labels[PATH_MAX]; /* the option; or empty */
    uint64_t fingerprint;
} yolo_layout;

static inline int64_t layout_image_count(const yolo_layout *l)
{
    return (int64_t)(l->images.size / sizeof(yolo_image));
}

static inline yolo_image *layout_image(const yolo_layout *l, int64_t index)
{
    return (yolo_image *)l->images.data + index;
}

static inline const char *layout_image_path(const yolo_layout *l, int64_t index)
{
    return (const char *)l->paths.data + layout_image(l, index)->path;
}

static inline yolo_source *layout_source(const yolo_layout *l, size_t number)
{
    return (yolo_source *)l->sources.data + number;
}

/* Adds a source: the images below a folder, or those that a .txt file lists. */
stoker_status layout_add(yolo_layout *l, const char *path, const value *config,
                         const dataset_context *context, stoker_error *err);
void layout_free(yolo_layout *l);

/* ---- Label files ---- */

/* Settles each source's rule, and which images have a file. */
stoker_status layout_find_labels(yolo_layout *l, const stoker_hooks *hooks, stoker_error *err);

/* For the last folder of that name in a path. False if there is none. */
bool swap_images_for_labels(char path[PATH_ROOM]);

void layout_label_path(const yolo_layout *l, int64_t index, char path[PATH_ROOM]);

#endif
