#include "loader/order/sampler/file_summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "storage/paths/paths.h"

enum { GROUPS = 3, NAME_BYTES = 40 };

typedef struct file_group {
    uint64_t count, bytes, hash;
    uint8_t names[NAME_BYTES]; /* their last bytes, combined by exclusive or */
} file_group;

static const char *ending_of(const char *name)
{
    size_t length = strlen(name);
    return name + (length > NAME_BYTES ? length - NAME_BYTES : 0);
}

static size_t group_of(const char *name)
{
    return hash_text(0, name) % GROUPS;
}

static uint64_t hash_of(const char *name, uint64_t size)
{
    return derive_seed(hash_text(0, name), size);
}

static void add_file(void *groups, const char *name, int64_t size)
{
    file_group *g = (file_group *)groups + group_of(name);
    g->count++;
    g->bytes += size;
    g->hash += hash_of(name, size);
    name = ending_of(name);
    for (size_t i = 0; name[i]; i++)
        g->names[i] ^= (uint8_t)name[i];
}

/* ---- As text ---- */

static json_t *write_group(const file_group *g)
{
    char text[64 + 2 * NAME_BYTES];
    int at = snprintf(text, sizeof text, "%" PRIx64 " %" PRIx64 " %" PRIx64 " ", g->count, g->bytes,
                      g->hash);
    size_t used = NAME_BYTES;
    while (used > 0 && g->names[used - 1] == 0)
        used--;
    for (size_t i = 0; i < used; i++)
        at += snprintf(text + at, sizeof text - at, "%02x", g->names[i]);
    return json_string(g->count > 0 ? text : "");
}

static file_group read_group(const json_t *saved)
{
    file_group g = {0};
    char *rest = (char *)(json_is_string(saved) ? json_string_value(saved) : "");
    g.count = strtoull(rest, &rest, 16);
    g.bytes = strtoull(rest, &rest, 16);
    g.hash = strtoull(rest, &rest, 16);
    rest += *rest == ' ';
    for (size_t i = 0; i < NAME_BYTES && rest[0] && rest[1]; i++, rest += 2)
        g.names[i] = (uint8_t)strtoul((char[]){rest[0], rest[1], 0}, NULL, 16);
    return g;
}

json_t *file_summary_make(file_lister list, void *user, int64_t samples)
{
    file_group groups[GROUPS] = {0};
    if (!list)
        return json_pack("[I]", (json_int_t)samples);
    list(user, add_file, groups);
    return json_pack("[Iooo]", (json_int_t)samples, write_group(&groups[0]),
                     write_group(&groups[1]), write_group(&groups[2]));
}

/* ---- Finding the difference ---- */

typedef struct search {
    file_group then[GROUPS], now[GROUPS];
    int found;
    stoker_error *err;
} search;

static const char *next_finding(search *s)
{
    return s->found++ ? ", and " : "";
}

static void test_file(void *user, const char *name, int64_t size)
{
    search *s = user;
    const file_group *then = &s->then[group_of(name)], *now = &s->now[group_of(name)];
    uint64_t others = now->hash - hash_of(name, size), old_size = size + then->bytes - now->bytes;
    if (now->count == then->count + 1 && others == then->hash)
        error_append(s->err, "%sthe file %s is new", next_finding(s), name);
    else if (now->hash != then->hash && others + hash_of(name, old_size) == then->hash)
        error_append(s->err, "%sthe file %s had %" PRIu64 " bytes and now has %" PRId64,
                     next_finding(s), name, old_size, size);
}

/* A long name cannot be checked against the hash, but what several leave is seldom a text. */
static void find_missing(search *s, const file_group *then, const file_group *now)
{
    char name[NAME_BYTES + 1] = {0};
    uint64_t size = then->bytes - now->bytes;
    for (size_t i = 0; i < NAME_BYTES; i++)
        name[i] = (char)(then->names[i] ^ now->names[i]);
    bool is_cut = strlen(name) == NAME_BYTES;
    for (const char *c = name; *c; c++)
        if ((uint8_t)*c < ' ' || *c == 0x7f)
            return;
    if (then->count == now->count + 1 && (is_cut || now->hash + hash_of(name, size) == then->hash))
        error_append(s->err, "%sthe file %s%s (%" PRIu64 " bytes) is gone", next_finding(s),
                     is_cut ? "..." : "", name, size);
}

static file_group total_of(const file_group *groups)
{
    file_group total = {0};
    for (const file_group *g = groups; g < groups + GROUPS; g++) {
        total.count += g->count;
        total.bytes += g->bytes;
        total.hash += g->hash;
    }
    return total;
}

static void compare_files(search *s, const json_t *saved, file_lister list, void *user)
{
    for (size_t i = 0; i < GROUPS; i++)
        s->then[i] = read_group(json_array_get(saved, i + 1));
    list(user, add_file, s->now);
    list(user, test_file, s);
    for (size_t i = 0; i < GROUPS; i++)
        find_missing(s, &s->then[i], &s->now[i]);
    file_group then = total_of(s->then), now = total_of(s->now);
    if (then.hash != now.hash)
        error_append(s->err,
                     "%sit was saved with %" PRIu64 " files of %" PRIu64
                     " bytes in all, and there are now %" PRIu64 " of %" PRIu64 "%s",
                     s->found++ ? "; " : "", then.count, then.bytes, now.count, now.bytes,
                     then.count == now.count && then.bytes == now.bytes ? ", with other names"
                                                                        : "");
}

void file_summary_explain(const json_t *saved, file_lister list, void *user, int64_t samples,
                          stoker_error *err)
{
    search s = {.err = err};
    int64_t old_samples = json_integer_value(json_array_get(saved, 0));
    if (list && json_array_size(saved) > GROUPS)
        compare_files(&s, saved, list, user);
    if (saved && old_samples != samples && min_i64(old_samples, samples) >= 0)
        error_append(err, "%sthe dataset had %" PRId64 " samples and now has %" PRId64,
                     s.found++ ? "; " : "", old_samples, samples);
    if (!s.found)
        error_append(err, "the dataset's files, their order, their sizes or its length differ");
}
