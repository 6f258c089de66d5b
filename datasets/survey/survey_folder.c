/* Folders of tables, whose configs and splits the dataset finds by itself. */
#include <stdlib.h>

#include "datasets/survey/surveyors.h"
#include "datasets/table/table_folder.h"

enum { NAMES_SHOWN = 8 };

typedef struct folder_part {
    const char *config, *split; /* or NULL */
} folder_part;

static stoker_status list_part(const survey *s, folder_part part, folder_offer *offer,
                               shard_list *out, stoker_error *err)
{
    value *path = value_new(VALUE_TEXT, s->files.census->given, (value_origin){0});
    value *split = value_new(VALUE_TEXT, part.split ? part.split : "", (value_origin){0});
    value *config = value_new(VALUE_TEXT, part.config ? part.config : "", (value_origin){0});
    folder_choice choice = {part.split ? split : NULL, part.config ? config : NULL, offer};
    shard_list_free(out);
    *out = (shard_list){0};
    stoker_status status = path && split && config
                               ? table_files_resolve(path, choice, NULL, out, err)
                               : FAIL_MEMORY(err);
    value_free(path);
    value_free(split);
    value_free(config);
    return status;
}

static void offer_free(folder_offer *offer)
{
    text_list_free(&offer->configs);
    text_list_free(&offer->splits);
    *offer = (folder_offer){0};
}

bool folder_has_configs(const survey *s)
{
    folder_offer offer = {0};
    shard_list files = {0};
    if (s->files.census->is_folder)
        (void)list_part(s, (folder_part){0}, &offer, &files, &(stoker_error){0});
    bool has_configs = offer.configs.count > 0;
    offer_free(&offer);
    shard_list_free(&files);
    return has_configs;
}

typedef struct folder_look {
    folder_part part;
    folder_offer whole, within; /* with no config given, and with that of `part` */
    shard_list files;
} folder_look;

static bool has_name(const text_list *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

/* Benchmarks have no split for training. */
static stoker_status try_config(const survey *s, folder_look *f, const char *config,
                                folder_offer *offer, stoker_error *err)
{
    offer_free(offer);
    f->part = (folder_part){config};
    stoker_status status = list_part(s, f->part, offer, &f->files, err);
    if (status != STOKER_ERROR_CONFIG || offer->splits.count < 2 ||
        has_name(&offer->splits, "train"))
        return status;
    f->part.split = offer->splits.items[0];
    for (size_t i = offer->splits.count; i-- > 0;)
        if (text_starts_with(text_of(offer->splits.items[i]), "train"))
            f->part.split = offer->splits.items[i];
    return list_part(s, f->part, NULL, &f->files, err);
}

/* A copy may hold the files of only some configs. */
static stoker_status find_part(const survey *s, folder_look *f, stoker_error *err)
{
    stoker_status status = try_config(s, f, NULL, &f->whole, err);
    for (size_t i = 0; status == STOKER_ERROR_CONFIG && i < f->whole.configs.count; i++)
        status = try_config(s, f, f->whole.configs.items[i], &f->within, err);
    return status;
}

static void propose_choice(proposal *out, const char *key, const char *chosen, const text_list *all)
{
    if (!chosen)
        return;
    propose(out, "  %s: %q  # a guess, among", key, text_of(chosen));
    for (size_t i = 0; i < all->count && i < NAMES_SHOWN; i++)
        propose(out, "%s %q", i ? "," : "", text_of(all->items[i]));
    propose(out, all->count > NAMES_SHOWN ? " and %d more\n" : "\n",
            (int64_t)all->count - NAMES_SHOWN);
}

static void propose_held_out_split(survey *s, const folder_look *f, const text_list *splits)
{
    for (data_part wanted = PART_VALIDATION; wanted <= PART_TEST; wanted++) {
        for (size_t i = 0; i < splits->count && s->out->validation.size == 0; i++) {
            folder_part part = {f->part.config, splits->items[i]};
            span name = text_of(part.split);
            shard_list files = {0};
            s->out->writes_validation = true;
            if (part_named_by(text_take_word(&name)) == wanted &&
                list_part(s, part, NULL, &files, &(stoker_error){0}) == STOKER_OK &&
                strcmp(shard_name(&files, 0), shard_name(&f->files, 0)) != 0)
                propose(s->out, "  split: %q\n", text_of(part.split));
            s->out->writes_validation = false;
            shard_list_free(&files);
        }
    }
}

static stoker_status propose_part(survey *s, const folder_look *f, stoker_error *err)
{
    const text_list *splits = f->part.config ? &f->within.splits : &f->whole.splits;
    propose(s->out, "  type: table\n  path: %q\n", text_of(s->files.census->given));
    propose_choice(s->out, "config", f->part.config, &f->whole.configs);
    propose_choice(s->out, "split", f->part.split, splits);
    propose_held_out_split(s, f, splits);
    survey listed = {s->context, {s->files.census}, .out = s->out, .has_path = true};
    if (!(listed.files.paths = calloc(f->files.count, sizeof *listed.files.paths)))
        return FAIL_MEMORY(err);
    for (; listed.files.count < f->files.count; listed.files.count++)
        listed.files.paths[listed.files.count] = shard_name(&f->files, listed.files.count);
    stoker_status status = survey_text_table(&listed, err);
    free(listed.files.paths);
    return status;
}

stoker_status survey_table_folder(survey *s, stoker_error *err)
{
    folder_look f = {0};
    stoker_status status = find_part(s, &f, err);
    if (status == STOKER_OK)
        status = propose_part(s, &f, err);
    offer_free(&f.whole);
    offer_free(&f.within);
    shard_list_free(&f.files);
    return status;
}
