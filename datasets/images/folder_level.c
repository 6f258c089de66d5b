#include "datasets/images/folder_level.h"

#include "base/error.h"
#include "datasets/records/index/text_set.h"

/* What the parts of a whole dataset are called. */
#define PART_WORDS                                                                                 \
    "train training val valid validation test testing dev eval unlabeled unlabelled images imgs "  \
    "jpegimages masks annotations labels segmentation"

static const char *class_name(const folder_index *index, int64_t label)
{
    return index->names + index->class_names[label];
}

static span part_word_in(span name)
{
    span word;
    do
        word = text_take_word(&name);
    while (word.size > 0 && !text_is_among(word, PART_WORDS));
    return word;
}

/* "train" is a class in many datasets, so it takes two different words, and half of the classes. */
static bool are_named_as_parts(const folder_index *index)
{
    span first = {0};
    int64_t count = 0;
    bool differ = false;
    for (int64_t i = 0; i < index->class_count; i++) {
        span word = part_word_in(text_of(class_name(index, i)));
        if (word.size > 0 && count++ == 0)
            first = word;
        differ |= word.size > 0 && !text_matches(word, first);
    }
    return differ && 2 * count >= index->class_count;
}

/* Counts the names of folders that occur within several classes; 0 if any image lies directly in
 * its class's folder, and -1 when memory runs out. */
static int64_t count_shared_subfolders(const folder_index *index, text_set *seen)
{
    enum { COUNTED = -1 };
    int64_t shared = 0;
    for (int64_t i = 0; i < index->image_count; i++) {
        if (i > 0 && index->images[i].folder == index->images[i - 1].folder)
            continue;
        const indexed_folder *folder = &index->folders[index->images[i].folder];
        const char *slash = strchr(index->names + folder->name, '/');
        if (!slash || !slash[1])
            return 0;
        int64_t known = text_set_count(seen);
        int64_t number =
            text_set_add(seen, (span){(const uint8_t *)slash + 1, strcspn(slash + 1, "/")});
        if (number < 0)
            return -1;
        int64_t *label = text_set_value(seen, number);
        if (number == known) {
            *label = folder->label;
        } else if (*label != folder->label && *label != COUNTED) {
            *label = COUNTED;
            shared++;
        }
    }
    return shared;
}

#define ADVICE                                                                                     \
    "; `path` is the folder directly above the classes. If these are the classes, list them "      \
    "under `classes`; `flat: true` takes all files without any"

stoker_status folder_level_warn(const folder_index *index, const char *root,
                                const stoker_hooks *hooks, stoker_error *err)
{
    if (index->class_count == 1)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "%s holds only the folder '%s', so every label is 0" ADVICE, root,
                    class_name(index, 0));
    if (index->class_count < 2)
        return STOKER_OK;
    text_set seen = {0};
    int64_t shared = count_shared_subfolders(index, &seen);
    text_set_free(&seen);
    if (shared < 0)
        return FAIL_MEMORY(err);
    const char *doubt = are_named_as_parts(index) ? "they are named like parts of a dataset"
                        : shared > 1              ? "they hold folders of the same names"
                                                  : NULL;
    if (doubt)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "the folders in %s, such as '%s' and '%s', count as classes, but %s" ADVICE,
                    root, class_name(index, 0), class_name(index, index->class_count - 1), doubt);
    return STOKER_OK;
}
