#include "loader/schema/transform_entries.h"

#include <string.h>

#include "base/error.h"
#include "loader/schema/own_step.h"
#include "transforms/image/mask_pixels.h"

typedef struct long_form {
    const value *from, *follow, *steps;
    int64_t fill;
} long_form;

const option transform_entry_table[] = {
    {"from", OPTION_VALUE, offsetof(long_form, from),
     .help =
         "the dataset's field that this one is made from; without it, the field of the same name"},
    {"follow", OPTION_VALUE, offsetof(long_form, follow),
     .help = "an image of the batch. This field is then its mask, and is cropped, resized, flipped "
             "and warped as that image is"},
    {"steps", OPTION_VALUE, offsetof(long_form, steps),
     .help = "the list of steps. Of the built-in ones, a mask takes only `output`"},
    {"fill", OPTION_INT, offsetof(long_form, fill), "0",
     "a mask's class id for what lies outside the image", .min = MIN_CLASS_ID, .max = MAX_CLASS_ID},
    {0},
};

typedef struct names {
    const char *all[MAX_FIELDS];
    int count;
} names;

static int position_of(const names *known, const char *name)
{
    for (int i = 0; i < known->count; i++)
        if (strcmp(known->all[i], name) == 0)
            return i;
    return -1;
}

static stoker_status find(const names *known, const value *where, const char *name, int *position,
                          stoker_error *err)
{
    if (!name)
        return FAIL_AT(where, err, "expected the name of a field");
    *position = position_of(known, name);
    return *position >= 0 ? STOKER_OK
                          : fail_unknown(where, "field", name, known->all, known->count, err);
}

/* Any other map is a list that lacks its dashes, and gets that message. */
static bool is_long_form(const value *written)
{
    return value_get(written, "from") || value_get(written, "follow") ||
           value_get(written, "steps");
}

static stoker_status read_entry(const value *written, const names *dataset, transform_entry *e,
                                stoker_error *err)
{
    long_form given = {.steps = written};
    if (is_long_form(written)) {
        given.steps = NULL;
        TRY(options_read(transform_entry_table, written, &given, err));
        if (value_get(written, "fill") && !given.follow)
            return FAIL_AT(written, err, "`fill` is for a mask; name its image under `follow`");
    }
    *e = (transform_entry){written->key, .follow = given.follow, .leader = -1, .fill = given.fill};
    TRY(given.from ? find(dataset, given.from, given.from->text, &e->from, err)
                   : find(dataset, written, written->key, &e->from, err));
    return step_list_read(given.steps, &e->steps, err);
}

static bool has_a_view(const value *transforms, const char *name)
{
    for (size_t i = 0; transforms && i < transforms->count; i++) {
        const value *from = value_get(transforms->items[i], "from");
        if (from && from->text && strcmp(from->text, name) == 0)
            return true;
    }
    return false;
}

static const value *written_for(const value *transforms, const char *name)
{
    for (size_t i = 0; transforms && i < transforms->count; i++)
        if (strcmp(transforms->items[i]->key, name) == 0)
            return transforms->items[i];
    return NULL;
}

static stoker_status add_entry(buffer *entries, const value *written, const names *dataset,
                               int field, stoker_error *err)
{
    transform_entry e = {.leader = -1};
    if (entries->size / sizeof e == MAX_FIELDS)
        return FAIL_AT(written, err, "a batch has at most %d fields", MAX_FIELDS);
    if (written)
        TRY(read_entry(written, dataset, &e, err));
    else
        e = (transform_entry){.name = dataset->all[field], .from = field, .leader = -1};
    return buffer_append(entries, &e, sizeof e) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status find_leaders(transform_entry *entries, int count, names *scratch,
                                  stoker_error *err)
{
    for (scratch->count = 0; scratch->count < count; scratch->count++)
        scratch->all[scratch->count] = entries[scratch->count].name;
    for (transform_entry *e = entries; e < entries + count; e++) {
        if (!e->follow)
            continue;
        TRY(find(scratch, e->follow, e->follow->text, &e->leader, err));
        if (entries[e->leader].follow)
            return FAIL_AT(e->follow, err, "'%s' is itself a mask; follow its image",
                           e->follow->text);
    }
    return STOKER_OK;
}

stoker_status transform_entries_read(const value *transforms, const stoker_field *fields, int count,
                                     buffer *entries, stoker_error *err)
{
    if (transforms && transforms->type != VALUE_MAP)
        return FAIL_AT(transforms, err,
                       "expected a map from the names of fields, such as {%s: ...}", fields->name);
    names known;
    for (known.count = 0; known.count < count; known.count++)
        known.all[known.count] = fields[known.count].name;
    for (int i = 0; i < count; i++) {
        const value *written = written_for(transforms, known.all[i]);
        if (written || !has_a_view(transforms, known.all[i]))
            TRY(add_entry(entries, written, &known, i, err));
    }
    for (size_t i = 0; transforms && i < transforms->count; i++)
        if (position_of(&known, transforms->items[i]->key) < 0)
            TRY(add_entry(entries, transforms->items[i], &known, -1, err));
    return find_leaders((transform_entry *)entries->data,
                        (int)(entries->size / sizeof(transform_entry)), &known, err);
}
