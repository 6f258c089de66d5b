/* Which files of a folder make a config and a split, by the rules of Hugging Face's hub. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/config/yaml_reader.h"
#include "base/error.h"
#include "base/sizes.h"
#include "datasets/records/file_names.h"
#include "datasets/records/partitions.h"
#include "datasets/table/table_folder.h"

static void keep_chosen(table_folder *f, text_list *chosen)
{
    text_list all = f->names;
    f->names = *chosen;
    *chosen = all;
}

/* ---- By the README's `configs` ---- */

/* The rest of the front matter may be far larger than any config, with the names of all classes. */
static span find_configs(span readme)
{
    span rest = text_without_mark(readme), found = {0};
    for (int line = 0; rest.size > 0; line++) {
        size_t size = 1;
        while (size < rest.size && rest.data[size - 1] != '\n' && rest.data[size - 1] != '\r')
            size++;
        if (text_starts_with(rest, "---") != (line == 0) ||
            (found.data && !text_has(text_of(" -#\r\n"), rest.data[0])))
            break;
        if (!found.data && text_starts_with(rest, "configs:"))
            found.data = rest.data;
        found.size += found.data ? size : 0;
        rest = text_from(rest, size);
    }
    return found;
}

static const char *text_at(const value *map, const char *key, const char *fallback)
{
    const value *v = value_get(map, key);
    return v && v->type == VALUE_TEXT ? v->text : fallback;
}

static stoker_status choose_config(const table_folder *f, const value *configs, const value **out,
                                   stoker_error *err)
{
    const value *asked = f->choice.config;
    stoker_error all = {0};
    *out = configs->count == 1 && !asked ? configs->items[0] : NULL;
    for (size_t i = 0; i < configs->count; i++) {
        const value *config = configs->items[i];
        const char *name = text_at(config, "config_name", "default");
        if (f->choice.offer)
            TRY(text_list_append(&f->choice.offer->configs, name, err));
        if (i < 20)
            error_append(&all, "%s'%s'%s", i ? ", " : "", name, i == 19 ? " ..." : "");
        if ((!*out && strcmp(name, asked ? asked->text : "default") == 0) ||
            (!asked && value_is(value_get(config, "default"), "true")))
            *out = config;
    }
    if (!*out && !asked)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s holds several datasets; set the dataset's `config` to one of %s", f->path,
                    all.message);
    return *out ? STOKER_OK
                : FAIL(err, STOKER_ERROR_CONFIG,
                       "%s has no config '%s'; set the dataset's `config` to one of %s", f->path,
                       asked->text, all.message);
}

/* As in a shell, part by part; ** stands for any number of parts. */
static bool matches(const char *pattern, const char *name)
{
    const char *star = NULL, *retry = NULL;
    for (;;) {
        char wanted[PATH_MAX], part[PATH_MAX];
        size_t wanted_size = strcspn(pattern, "/"), size = strcspn(name, "/");
        snprintf(wanted, sizeof wanted, "%.*s", (int)wanted_size, pattern);
        snprintf(part, sizeof part, "%.*s", (int)size, name);
        if (strcmp(wanted, "**") == 0) {
            if (!pattern[wanted_size])
                return true;
            pattern = star = pattern + wanted_size + 1;
            retry = name;
        } else if (!pattern[wanted_size] == !name[size] && fnmatch(wanted, part, 0) == 0) {
            if (!name[size])
                return true;
            pattern += wanted_size + 1;
            name += size + 1;
        } else if (star && (retry = strchr(retry, '/'))) {
            pattern = star;
            name = ++retry;
        } else {
            return false;
        }
    }
}

static stoker_status add_matches(const table_folder *f, const char *folder, const char *given,
                                 text_list *out, stoker_error *err)
{
    char pattern[2 * PATH_MAX];
    given += strncmp(given, "./", 2) == 0 ? 2 : 0;
    snprintf(pattern, sizeof pattern, "%s%s%s", folder,
             *folder && !text_ends_with(text_of(folder), "/") ? "/" : "", given);
    size_t before = out->count;
    for (size_t i = 0; i < f->names.count; i++)
        if (matches(pattern, f->names.items[i]))
            TRY(text_list_append(out, f->names.items[i], err));
    return out->count > before
               ? STOKER_OK
               : FAIL(err, STOKER_ERROR_CONFIG, "%s/README.md names %s, and no table matches that",
                      f->path, pattern);
}

/* `data_files` is patterns; a list of maps with `split` and `path`; or a map from each split. */
static stoker_status find_patterns(const table_folder *f, const value *files, text_list *splits,
                                   const value **patterns, stoker_error *err)
{
    bool is_map = files->type == VALUE_MAP;
    bool has_splits = is_map || (files->count > 0 && files->items[0]->type == VALUE_MAP);
    if (!has_splits)
        TRY(text_list_append(splits, "train", err));
    for (size_t i = 0; has_splits && i < files->count; i++)
        TRY(text_list_append(
            splits, is_map ? files->items[i]->key : text_at(files->items[i], "split", "train"),
            err));
    size_t chosen;
    TRY(folder_choose_split(f, splits, &chosen, err));
    *patterns = !has_splits ? files
                : is_map    ? files->items[chosen]
                            : value_get(files->items[chosen], "path");
    return STOKER_OK;
}

static stoker_status choose_by_files(table_folder *f, const value *config, text_list *splits,
                                     text_list *chosen, stoker_error *err)
{
    const value *patterns;
    TRY(find_patterns(f, value_get(config, "data_files"), splits, &patterns, err));
    for (size_t i = 0; i == 0 || i < value_list_count(patterns); i++) {
        const value *pattern = i < value_list_count(patterns) ? value_list_at(patterns, i) : NULL;
        if (!pattern || pattern->type != VALUE_TEXT)
            return FAIL(err, STOKER_ERROR_DATA, "%s/README.md: a split's `path` is not a pattern",
                        f->path);
        TRY(add_matches(f, text_at(config, "data_dir", ""), pattern->text, chosen, err));
    }
    keep_chosen(f, chosen);
    return STOKER_OK;
}

/* ---- By the words in names ---- */

static span split_of_word(span word)
{
    return text_of(text_is_among(word, "train training")                 ? "train"
                   : text_is_among(word, "validation valid dev val")     ? "validation"
                   : text_is_among(word, "test testing eval evaluation") ? "test"
                                                                         : "");
}

static span split_of_words(span text)
{
    span split = {0};
    for (size_t i = 0, start = 0; i <= text.size && split.size == 0; i++) {
        if (i < text.size && (isalpha(text.data[i]) || text.data[i] >= 0x80))
            continue;
        split = split_of_word((span){text.data + start, i - start});
        start = i + 1;
    }
    return split;
}

/* "data/SPLIT-00000-of-00003.parquet", as push_to_hub names them. */
static span split_of_shard(const char *name)
{
    const char *own = (const char *)after_last(text_of(name), '/').data, *dash = strchr(own, '-');
    bool is_in_place = own == name || strncmp(name, "data/", strlen("data/")) == 0;
    return is_in_place && dash &&
                   fnmatch("-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]*", dash, 0) == 0
               ? (span){(const uint8_t *)own, (size_t)(dash - own)}
               : (span){0};
}

static span split_of_folders(const char *name)
{
    span split = {0};
    for (const char *end; split.size == 0 && (end = strchr(name, '/')); name = end + 1) {
        span folder = {(const uint8_t *)name, (size_t)(end - name)};
        split = folder_may_name_split(folder) ? split_of_words(folder) : split;
    }
    return split;
}

static span split_of_file(const char *name)
{
    return split_of_words(after_last(text_of(name), '/'));
}

static span split_of_any(const char *name)
{
    (void)name;
    return text_of("train");
}

/* One stray word, as in "test.parquet", must not make a few files the whole dataset. */
static stoker_status refuse_if_partial(const table_folder *f, const char *split,
                                       const text_list *chosen, stoker_error *err)
{
    span extension = file_extension(text_of(chosen->items[0]));
    for (size_t i = 0, taken = 0; i < f->names.count; i++) {
        const char *name = f->names.items[i];
        if (taken < chosen->count && strcmp(name, chosen->items[taken]) == 0)
            taken++;
        else if (text_equals(file_extension(text_of(name)), extension))
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "%s: some files are named for the split '%s', and %s for none; set the "
                        "dataset's `split`, or choose the files with a glob",
                        f->path, split, name);
    }
    return STOKER_OK;
}

/* The first rule that gives any file a split holds for all. `skipped` is the config's folder. */
static stoker_status choose_by_names(table_folder *f, size_t skipped, text_list *splits,
                                     text_list *chosen, stoker_error *err)
{
    static span (*const rules[])(const char *) = {split_of_shard, split_of_folders, split_of_file,
                                                  split_of_any};
    span (*rule)(const char *) = NULL;
    for (size_t r = 0; splits->count == 0 && r < COUNT_OF(rules); r++) {
        rule = rules[r];
        for (size_t i = 0; i < f->names.count; i++) {
            char split[PATH_MAX];
            size_t known = 0;
            span found = rule(f->names.items[i] + skipped);
            snprintf(split, sizeof split, "%.*s", (int)found.size,
                     found.size ? (const char *)found.data : "");
            while (known < splits->count && strcmp(splits->items[known], split) != 0)
                known++;
            if (*split && known == splits->count && known < 1000)
                TRY(text_list_append(splits, split, err));
        }
    }
    size_t split, unplaced = 0;
    TRY(folder_choose_split(f, splits, &split, err));
    for (size_t i = 0; rule && i < f->names.count; i++) {
        span found = rule(f->names.items[i] + skipped);
        if (text_equals(found, text_of(splits->items[split])))
            TRY(text_list_append(chosen, f->names.items[i], err));
        if (found.size == 0 && unplaced++ == 0 && f->hooks)
            log_message(
                f->hooks, STOKER_EVENT_WARNING,
                "%s/%s is left out, since others have a split in their names and it has none",
                f->path, f->names.items[i]);
    }
    if (unplaced > 0 && chosen->count > 0 && !f->choice.split &&
        strcmp(splits->items[split], "train") != 0)
        TRY(refuse_if_partial(f, splits->items[split], chosen, err));
    keep_chosen(f, chosen);
    return STOKER_OK;
}

static stoker_status narrow_to(table_folder *f, const char *folder, text_list *chosen,
                               stoker_error *err)
{
    stoker_status status = add_matches(f, folder, "**", chosen, err);
    if (status == STOKER_ERROR_CONFIG)
        return FAIL(err, status, "%s has no config '%s': no folder of that name holds a table",
                    f->path, folder);
    keep_chosen(f, chosen);
    text_list_free(chosen);
    return status;
}

/* ---- Choosing ---- */

static stoker_status choose(table_folder *f, const value *configs, text_list *splits,
                            text_list *chosen, stoker_error *err)
{
    const value *config = NULL;
    if (configs && configs->type == VALUE_LIST && configs->count > 0)
        TRY(choose_config(f, configs, &config, err));
    if (value_get(config, "data_files"))
        return choose_by_files(f, config, splits, chosen, err);
    const char *folder =
        config || !f->choice.config ? text_at(config, "data_dir", "") : f->choice.config->text;
    if (!*folder || (!config && strcmp(folder, "default") == 0 &&
                     narrow_to(f, folder, chosen, NULL) != STOKER_OK))
        return choose_by_names(f, 0, splits, chosen, err);
    TRY(narrow_to(f, folder, chosen, err));
    return choose_by_names(f, strlen(folder) + !text_ends_with(text_of(folder), "/"), splits,
                           chosen, err);
}

stoker_status hub_layout_choose(table_folder *f, stoker_error *err)
{
    buffer readme = {0};
    value *front = NULL;
    text_list splits = {0}, chosen = {0};
    stoker_status status = folder_read_file(f, "README.md", &readme, err);
    span configs = readme.data ? find_configs((span){readme.data, readme.size}) : (span){0};
    if (status == STOKER_OK && configs.size > 0)
        status = error_name(yaml_read(configs.data, configs.size,
                                      (value_origin){"the `configs` of README.md", 1, f->path},
                                      &front, err),
                            f->path, err);
    if (status == STOKER_OK)
        status = choose(f, value_get(front, "configs"), &splits, &chosen, err);
    text_list_free(&splits);
    text_list_free(&chosen);
    value_free(front);
    buffer_free(&readme);
    return status;
}
