/* Dealing the arrays in a group's files to its columns, which are the dataset's last. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/arrays/array_file.h"
#include "datasets/arrays/array_set.h"

typedef struct scan {
    arrays *arrays;
    const stoker_hooks *hooks;
    const value *path;
    member_choice choice;
    const value *chosen; /* for TAKE_CHOSEN_MEMBERS: an item for each column */
    file_group *group;
    int first_column;
    size_t file;
    short_text members; /* the names in this file, for messages */
    progress opening;
    bool has_warned;
} scan;

/* `fields` may be a map, a list or one name. */
static const value *chosen_at(const scan *s, size_t index)
{
    return s->chosen->type == VALUE_TEXT ? s->chosen : s->chosen->items[index];
}

static const char *member_of(const scan *s, int column)
{
    return s->chosen ? chosen_at(s, (size_t)column)->text : s->arrays->columns[column].name;
}

static bool column_takes(const scan *s, int column, const char *member)
{
    return s->choice == TAKE_THE_ONLY_MEMBER || strcmp(member_of(s, column), member) == 0;
}

static stoker_status add_column(scan *s, const char *name, stoker_error *err)
{
    arrays *a = s->arrays;
    if (a->column_count == MAX_FIELDS)
        return FAIL(err, STOKER_ERROR_DATA,
                    "more than the limit of %d fields; choose some with `fields`", MAX_FIELDS);
    return array_column_init(&a->columns[a->column_count++], name, s->group->files,
                             s->group->list.count, err);
}

static void note_member(short_text *list, const char *name)
{
    size_t used = strlen(list->text), room = sizeof list->text - used;
    if (strlen(name) + sizeof ", , ..." <= room)
        stpcpy(stpcpy(list->text + used, used ? ", " : ""), name);
    else if (!strstr(list->text, "...") && sizeof ", ..." <= room)
        stpcpy(list->text + used, ", ...");
}

static bool wants(void *user, const char *name)
{
    scan *s = user;
    note_member(&s->members, name);
    for (int i = s->first_column; i < s->arrays->column_count; i++)
        if (column_takes(s, i, name))
            return true;
    return s->choice == TAKE_ALL_MEMBERS;
}

static stoker_status take(void *user, const char *name, const array_view *view, stoker_error *err)
{
    scan *s = user;
    bool taken = false;
    for (int i = s->first_column; i < s->arrays->column_count; i++) {
        array_column *column = &s->arrays->columns[i];
        if (!column_takes(s, i, name))
            continue;
        if (column->count > s->file)
            return FAIL(err, STOKER_ERROR_DATA, "%s",
                        s->choice == TAKE_THE_ONLY_MEMBER
                            ? "the file holds several arrays; give it as `path`, and name its "
                              "members under `fields`"
                            : "there are two of that name");
        TRY(array_column_append(column, view, err));
        taken = true;
    }
    if (taken)
        return STOKER_OK;
    if (s->file > 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s lacks it; choose the shared members with `fields`",
                    s->group->list.files->name);
    TRY(add_column(s, name, err));
    return array_column_append(&s->arrays->columns[s->arrays->column_count - 1], view, err);
}

/* Once, since shards are alike and there may be thousands. */
static void warn(void *user, const char *text)
{
    scan *s = user;
    if (!s->has_warned)
        log_message(s->hooks, STOKER_EVENT_WARNING, "%s %s", s->group->list.files[s->file].path,
                    text);
    s->has_warned = true;
}

static stoker_status check_members(const scan *s, stoker_error *err)
{
    if (!s->members.text[0])
        return FAIL(err, STOKER_ERROR_DATA, "holds no arrays");
    /* In the first file it is more likely a misspelling than a bad shard. */
    stoker_status status = s->file == 0 ? STOKER_ERROR_CONFIG : STOKER_ERROR_DATA;
    for (int i = s->first_column; i < s->arrays->column_count; i++)
        if (s->arrays->columns[i].count == s->file)
            return FAIL(err, status, "has no member '%s'; it has %s", member_of(s, i),
                        s->members.text);
    return STOKER_OK;
}

static stoker_status scan_file(scan *s, stoker_error *err)
{
    mapped_file *mapped = &s->group->files[s->file];
    file_list_expect_ends(&s->group->list, s->file, 64 * KIB,
                          s->choice == TAKE_THE_ONLY_MEMBER ? 0 : 66 * KIB);
    TRY(mapped_file_open(mapped, &s->group->list.files[s->file], err));
    s->arrays->any_unbacked |= mapped->is_unbacked;
    s->members = (short_text){""};
    array_sink sink = {s, &s->arrays->memory, &s->opening, wants, take, warn};
    stoker_status status = array_file_scan(mapped, mapped->bytes, &sink, err);
    if (status == STOKER_OK)
        status = check_members(s, err);
    return mapped_file_conclude(mapped, status, err);
}

static stoker_status add_named_columns(scan *s, stoker_error *err)
{
    if (s->choice == TAKE_THE_ONLY_MEMBER)
        return add_column(s, s->path->key, err);
    for (size_t i = 0; s->chosen && (i == 0 || i < s->chosen->count); i++) {
        const value *item = chosen_at(s, i);
        if (item->type != VALUE_TEXT)
            return FAIL_AT(item, err, "expected the name of a member of `path`");
        TRY(add_column(s, item != s->chosen && item->key ? item->key : item->text, err));
    }
    return STOKER_OK;
}

stoker_status array_group_scan(arrays *a, file_group *group, const value *path,
                               member_choice choice, const value *chosen, const stoker_hooks *hooks,
                               stoker_error *err)
{
    scan s = {a, hooks, path, choice, chosen, group, a->column_count};
    size_t count = s.group->list.count;
    if (!(s.group->files = calloc(count, sizeof *s.group->files)))
        return FAIL_MEMORY(err);
    a->file_count += count;
    TRY(add_named_columns(&s, err));

    stoker_status status = STOKER_OK;
    s.opening = progress_begin(s.hooks, "opening arrays", (int64_t)count);
    for (; status == STOKER_OK && s.file < count; s.file++) {
        status = scan_file(&s, err);
        if (status == STOKER_OK)
            status = progress_advance(&s.opening, 1, err);
    }
    progress_end(&s.opening);
    if (status != STOKER_OK)
        value_locate(s.path, err);
    return status;
}
