/* Finding each image's label file. An image without one has no objects, so a wrong guess would
 * pass in silence: a rule counts only if files are found by it, and what it leaves over is told. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "datasets/detection/yolo/yolo_layout.h"
#include "datasets/records/file_names.h"
#include "datasets/records/index/text_set.h"

enum { LABELS_PROBED = 64 };

/* In the order in which they are tried. The first is Ultralytics', with `labels` for the last
 * `images` in the path, and the second is the same behind a link. */
enum { SWAPPED_AS_NAMED, SWAPPED, BESIDE, RULE_COUNT, UNDER_OPTION };

/* ---- Names ---- */

bool swap_images_for_labels(char path[PATH_ROOM])
{
    char whole[PATH_ROOM];
    memcpy(whole, path, strlen(path) + 1);
    for (span rest = text_of(whole); text_has(rest, '/');) {
        rest.size -= after_last(rest, '/').size + 1;
        span name = after_last(rest, '/');
        if (text_is_among(name, "images JPEGImages")) {
            size_t start = rest.size - name.size;
            snprintf(path + start, PATH_ROOM - start, "%s%s",
                     name.data[0] == 'I' ? "Labels" : "labels", whole + rest.size);
            return true;
        }
    }
    return false;
}

/* False if the rule gives no name for this image. */
static bool name_by_rule(const yolo_layout *l, int64_t index, int rule, char path[PATH_ROOM])
{
    const yolo_source *source = layout_source(l, layout_image(l, index)->source);
    span image = text_of(layout_image_path(l, index));
    bool is_listed = !source->real[0];
    const char *start = rule == UNDER_OPTION                     ? l->labels
                        : rule == SWAPPED_AS_NAMED && !is_listed ? source->named
                                                                 : NULL;
    if (start)
        image = text_from(image, is_listed ? image.size - after_last(image, '/').size - 1
                                           : strlen(source->real));
    image.size -= file_extension(image).size;
    snprintf(path, PATH_ROOM, "%s%.*stxt", start ? start : "", (int)image.size, image.data);
    return rule >= BESIDE || swap_images_for_labels(path);
}

void layout_label_path(const yolo_layout *l, int64_t index, char path[PATH_ROOM])
{
    name_by_rule(l, index, layout_source(l, layout_image(l, index)->source)->rule, path);
}

/* ---- Listing ---- */

typedef struct listed_label {
    int64_t size;
    uint64_t version;
    bool is_used;
} listed_label;

typedef struct label_search {
    yolo_layout *layout;
    progress progress;
    text_set folders, files;
    buffer found; /* a listed_label for each of `files` */
    const char *folder;
} label_search;

static bool needs_info(void *user, const char *name, bool is_file)
{
    (void)name, (void)is_file;
    return store_of(((label_search *)user)->folder)->is_remote; /* where it costs nothing */
}

static stoker_status take_entry(void *user, const char *name, const object_info *info,
                                stoker_error *err)
{
    label_search *s = user;
    char path[PATH_ROOM];
    if (!text_ends_with(text_of(name), ".txt") || is_hidden(after_last(text_of(name), '/')))
        return STOKER_OK;
    snprintf(path, sizeof path, "%s/%s", s->folder, name);
    listed_label label = {info ? info->size : 0, info ? info->version : VERSION_UNKNOWN};
    if (text_set_find(&s->files, text_of(path)) < 0 &&
        (text_set_add(&s->files, text_of(path)) < 0 ||
         !buffer_append(&s->found, &label, sizeof label)))
        return FAIL_MEMORY(err);
    return progress_advance(&s->progress, 1, err);
}

static stoker_status list_folder_of(label_search *s, const char *path, stoker_error *err)
{
    char folder[PATH_MAX];
    folder_of(path, folder);
    if (text_set_find(&s->folders, text_of(folder)) >= 0)
        return STOKER_OK;
    if (text_set_add(&s->folders, text_of(folder)) < 0)
        return FAIL_MEMORY(err);
    stoker_error why;
    s->folder = folder;
    stoker_status status = object_list(folder, &(folder_reader){s, needs_info, take_entry}, &why);
    s->folder = NULL;
    return status == STOKER_OK || why.system_errno == ENOENT ? STOKER_OK : error_copy(err, &why);
}

static stoker_status match_listed(label_search *s, const yolo_source *source, int64_t *count,
                                  stoker_error *err)
{
    for (int64_t i = source->first; i < source->end; i++) {
        char path[PATH_ROOM];
        yolo_image *image = layout_image(s->layout, i);
        image->label_size = NO_LABEL_FILE;
        if (!name_by_rule(s->layout, i, source->rule, path))
            continue;
        TRY(list_folder_of(s, path, err));
        int64_t number = text_set_find(&s->files, text_of(path));
        if (number < 0)
            continue;
        listed_label *label = (listed_label *)s->found.data + number;
        label->is_used = true;
        image->label_size = label->size;
        image->label_version = label->version;
        ++*count;
    }
    return STOKER_OK;
}

/* A web server cannot list, so a few files stand for all. */
static stoker_status match_probed(label_search *s, const yolo_source *source, int64_t *count,
                                  stoker_error *err)
{
    int64_t images = source->end - source->first, probes = min_i64(images, LABELS_PROBED);
    text_list paths = {0};
    object_info infos[LABELS_PROBED];
    stoker_status status = STOKER_OK;
    for (int64_t i = 0; status == STOKER_OK && i < probes; i++) {
        char path[PATH_ROOM];
        if (name_by_rule(s->layout, source->first + mul_div(images, i, probes), source->rule, path))
            status = text_list_append(&paths, path, err);
    }
    if (status == STOKER_OK)
        status = object_look_many((const char *const *)paths.items, paths.count, infos, err);
    for (size_t i = 0; status == STOKER_OK && i < paths.count; i++)
        *count = infos[i].type == OBJECT_FILE ? images : *count;
    text_list_free(&paths);
    return status;
}

/* ---- Judging ---- */

/* Lists share their label folders with other lists, so only a folder's files can be left over. */
static void report_left_over(const label_search *s, const yolo_source *source,
                             const stoker_hooks *hooks)
{
    int64_t count = 0;
    span example = {0};
    for (int64_t i = 0; source->real[0] && i < text_set_count(&s->files); i++) {
        span path = text_set_at(&s->files, i);
        if (((const listed_label *)s->found.data)[i].is_used ||
            text_is_among(after_last(path, '/'), "classes.txt train.txt val.txt test.txt") ||
            text_starts_with(after_last(path, '/'), "README"))
            continue;
        example = count++ ? example : path;
    }
    if (count > 0)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "%" PRId64 " of the label files belong to no image, such as %.*s", count,
                    SHOWN(example));
}

static void report_unlabelled(const yolo_layout *l, const yolo_source *source, int64_t labelled,
                              const stoker_hooks *hooks)
{
    int64_t images = source->end - source->first, i = source->first;
    if (labelled == images)
        return;
    while (layout_image(l, i)->label_size != NO_LABEL_FILE)
        i++;
    log_message(hooks, 2 * labelled < images ? STOKER_EVENT_WARNING : STOKER_EVENT_NOTE,
                "%" PRId64 " of %" PRId64 " images have no label file, and so no objects, such as "
                "%s",
                images - labelled, images, layout_image_path(l, i));
}

static stoker_status settle_source(label_search *s, yolo_source *source, const stoker_hooks *hooks,
                                   stoker_error *err)
{
    const yolo_layout *l = s->layout;
    char path[PATH_ROOM];
    int first = l->labels[0] ? UNDER_OPTION : 0, end = l->labels[0] ? first + 1 : RULE_COUNT;
    for (source->rule = first; source->rule < end; source->rule++) {
        int64_t labelled = 0;
        text_set_clear(&s->folders);
        text_set_clear(&s->files);
        s->found.size = 0;
        name_by_rule(l, source->first, source->rule, path);
        TRY((is_web_address(path) ? match_probed : match_listed)(s, source, &labelled, err));
        if (labelled > 0) {
            report_unlabelled(l, source, labelled, hooks);
            report_left_over(s, source, hooks);
            return STOKER_OK;
        }
    }
    if (!name_by_rule(l, source->first, first, path))
        name_by_rule(l, source->first, BESIDE, path);
    return FAIL(err, STOKER_ERROR_CONFIG,
                "no image in %s has a label file, such as %s; set `labels` to their folder, or "
                "read images without objects with `type: images`",
                source->named, path);
}

stoker_status layout_find_labels(yolo_layout *l, const stoker_hooks *hooks, stoker_error *err)
{
    label_search s = {l, progress_begin(hooks, "listing label files", 0)};
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && i < l->sources.size / sizeof(yolo_source); i++)
        status = settle_source(&s, layout_source(l, i), hooks, err);
    progress_end(&s.progress);
    text_set_free(&s.folders);
    text_set_free(&s.files);
    buffer_free(&s.found);
    return status;
}
