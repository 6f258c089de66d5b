#include "datasets/images/other_files.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"

/* A folder may have as many endings as files. */
enum { ENDINGS_COUNTED = 64, ENDINGS_NAMED = 6, LONGEST_ENDING = 15 };

typedef struct other_entry {
    const char *name; /* in the listing */
    listed_entry listed;
    bool is_caption;
} other_entry;

/* ---- Counting ---- */

static void name_ending(const char *name, char *out, size_t capacity)
{
    span ending = file_extension(text_of(name));
    if (is_hidden(text_of(name)) || ending.size == 0) {
        snprintf(out, capacity, "%s", is_hidden(text_of(name)) ? "hidden" : "with no ending");
        return;
    }
    snprintf(out, capacity, ".%.*s", SHOWN(ending));
    for (; *out; out++)
        *out = (char)tolower((unsigned char)*out);
}

static bool tally_file(ending_tally *t, const char *prefix, const char *name)
{
    char ending[LONGEST_ENDING + 1];
    name_ending(name, ending, sizeof ending);
    if (t->count++ == 0)
        snprintf(t->example, sizeof t->example, "%s%s", prefix, name);
    int64_t number = text_set_find(&t->endings, text_of(ending));
    if (number < 0 && text_set_count(&t->endings) == ENDINGS_COUNTED)
        return true;
    if (number < 0 && (number = text_set_add(&t->endings, text_of(ending))) < 0)
        return false;
    ++*text_set_value(&t->endings, number);
    return true;
}

bool other_files_begin(other_files *o, const folder_listing *listing)
{
    text_set_clear(&o->at_hand);
    o->entries.size = 0;
    span rest = {listing->others.data, listing->others.size};
    for (other_entry entry = {0}; span_read(&rest, &entry.listed, sizeof entry.listed);) {
        entry.name = span_skip(&rest, strlen((const char *)rest.data) + 1);
        int64_t number =
            o->choice->others.captions ? text_set_add(&o->at_hand, text_of(entry.name)) : 0;
        if (number < 0 || !buffer_append(&o->entries, &entry, sizeof entry))
            return false;
        if (o->choice->others.captions)
            *text_set_value(&o->at_hand, number) = (int64_t)(o->entries.size / sizeof entry) - 1;
    }
    return true;
}

static listed_caption seek_caption(other_files *o, const char *prefix, const char *image)
{
    const captions *wanted = o->choice->others.captions;
    for (int spelling = 0; spelling < captions_count_spellings(wanted); spelling++) {
        char name[PATH_MAX];
        captions_spell(wanted, spelling, image, name, sizeof name);
        int64_t number = text_set_find(&o->at_hand, text_of(name));
        if (number < 0)
            continue;
        other_entry *found = (other_entry *)o->entries.data + *text_set_value(&o->at_hand, number);
        found->is_caption = true;
        o->captions.found++;
        return (listed_caption){found->listed.version, found->listed.size, spelling};
    }
    if (o->captions.missing++ == 0)
        snprintf(o->captions.example, sizeof o->captions.example, "%s%s", prefix, image);
    return (listed_caption){.spelling = CAPTION_ABSENT};
}

bool other_files_meet_sample(other_files *o, const char *prefix, const char *name)
{
    if (o->choice->others.captions &&
        !buffer_append(&o->listed, (listed_caption[]){seek_caption(o, prefix, name)},
                       sizeof(listed_caption)))
        return false;
    const char *undecodable = o->choice->media->undecodable;
    return !undecodable || !text_is_among(file_extension(text_of(name)), undecodable) ||
           tally_file(&o->undecodable, prefix, name);
}

bool other_files_end(other_files *o, const char *prefix)
{
    span rest = {o->entries.data, o->entries.size};
    for (other_entry entry; span_read(&rest, &entry, sizeof entry);)
        if (!entry.is_caption && !folder_ignores(o->choice, entry.name) &&
            !tally_file(&o->passed_over, prefix, entry.name))
            return false;
    return true;
}

/* ---- Reporting ---- */

typedef struct ending_list {
    char text[ENDINGS_NAMED * (LONGEST_ENDING + 24)];
} ending_list;

/* "120 .txt, 3 .psd", with the most common first. */
static ending_list list_endings(const ending_tally *t)
{
    ending_list list = {""};
    bool is_named[ENDINGS_COUNTED] = {false};
    int64_t left = t->count, count = text_set_count(&t->endings);
    for (int round = 0; round < ENDINGS_NAMED && round < count; round++) {
        int64_t best = -1;
        for (int64_t k = 0; k < count; k++)
            if (!is_named[k] &&
                (best < 0 || *text_set_value(&t->endings, k) > *text_set_value(&t->endings, best)))
                best = k;
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%" PRId64 " %.*s", round ? ", " : "",
                 *text_set_value(&t->endings, best), SHOWN(text_set_at(&t->endings, best)));
        is_named[best] = true;
        left -= *text_set_value(&t->endings, best);
    }
    if (left > 0)
        snprintf(list.text + strlen(list.text), sizeof list.text - strlen(list.text), " and more");
    return list;
}

static const char *plural_s(int64_t count)
{
    return count == 1 ? "" : "s";
}

static const char *way_to_leave_out(const other_files *o)
{
    return o->choice->others.lacks_ignore ? "move them elsewhere"
                                          : "list their endings under `ignore`";
}

static bool warn_of_passed_over(const other_files *o, index_builder *builder)
{
    const ending_tally *t = &o->passed_over;
    bool may_be_captions =
        !o->choice->others.captions && text_set_find(&t->endings, text_of(".txt")) >= 0;
    return t->count == 0 ||
           index_warn(
               builder,
               "%s holds %" PRId64
               " other file%s than %s, left out (%s), such as %s; %s%s to hear no more of them",
               o->choice->root, t->count, plural_s(t->count), o->choice->media->plural,
               list_endings(t).text, t->example,
               may_be_captions ? "`captions: txt` reads captions, or " : "", way_to_leave_out(o));
}

static bool warn_of_undecodable(const other_files *o, index_builder *builder)
{
    const ending_tally *t = &o->undecodable;
    return t->count == 0 ||
           index_warn(builder,
                      "%s holds %" PRId64
                      " %s%s in formats that stoker cannot decode (%s), such as "
                      "%s; each is a bad sample, so convert them, or %s to leave them out",
                      o->choice->root, t->count, o->choice->media->noun, plural_s(t->count),
                      list_endings(t).text, t->example, way_to_leave_out(o));
}

static bool warn_of_missing_captions(const other_files *o, index_builder *builder)
{
    const caption_tally *t = &o->captions;
    return !o->choice->others.captions || t->missing == 0 ||
           index_warn(builder,
                      "%s has no caption for %" PRId64 " of its %" PRId64 " %s, such as %s; %s",
                      o->choice->root, t->missing, t->missing + t->found, o->choice->media->plural,
                      t->example,
                      o->choice->others.captions->fallback
                          ? "each gets `captions.default`"
                          : "each is a bad sample, unless you set `captions.default`");
}

void other_files_explain(const other_files *o, stoker_error *err)
{
    if (o->passed_over.count > 0)
        error_append(err, "; its other files are %s", list_endings(&o->passed_over).text);
}

stoker_status other_files_report(const other_files *o, index_builder *builder, stoker_error *err)
{
    const captions *wanted = o->choice->others.captions;
    if (wanted && !wanted->fallback && o->captions.found == 0 && o->captions.missing > 0) {
        char name[PATH_MAX];
        captions_spell(wanted, 0, o->captions.example, name, sizeof name);
        stoker_fail(err, STOKER_ERROR_CONFIG, "no %s in %s has a caption beside it, such as %s",
                    o->choice->media->noun, o->choice->root, name);
        other_files_explain(o, err);
        return STOKER_ERROR_CONFIG;
    }
    return warn_of_undecodable(o, builder) && warn_of_missing_captions(o, builder) &&
                   warn_of_passed_over(o, builder)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

void other_files_free(other_files *o)
{
    text_set_free(&o->passed_over.endings);
    text_set_free(&o->undecodable.endings);
    text_set_free(&o->at_hand);
    buffer_free(&o->entries);
    buffer_free(&o->listed);
}
