#include "transforms/image/cache/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "ipc/common_segment.h"
#include "transforms/image/cache/build.h"
#include "transforms/image/cache/meeting.h"

enum { SEEK_TABLES, PIXELS, STORES };
static const char *const keys[STORES] = {"seek_cache", "pixel_cache"};

typedef struct open_caches {
    image_caches caches;
    shared_store stores[STORES];
    bool is_common[STORES];
    table_file disk;
    meeting meeting;
    pid_t opener;
    cache_outcome outcome;
} open_caches;

static open_caches *caches_new(void)
{
    open_caches *c = calloc(1, sizeof *c);
    if (c)
        c->meeting.board = -1;
    return c;
}

static image_caches *finish(open_caches *c, bool has_disk)
{
    shared_store *tables = &c->stores[SEEK_TABLES], *pixels = &c->stores[PIXELS];
    c->caches.seek_tables = tables->memory ? &tables->store : NULL;
    c->caches.pixels = pixels->memory ? &pixels->store : NULL;
    if (has_disk) {
        c->disk.state = shared_store_disk_state(tables);
        c->caches.disk = &c->disk;
    }
    return &c->caches;
}

/* ---- Saying how it went ---- */

static void tell(open_caches *c, bool falls_short, const char *format, ...) STOKER_PRINTF(3, 4);
static void tell(open_caches *c, bool falls_short, const char *format, ...)
{
    cache_outcome *o = &c->outcome;
    size_t length = strlen(o->reason);
    va_list args;
    va_start(args, format);
    vsnprintf(o->reason + length, sizeof o->reason - length, format, args);
    va_end(args);
    o->falls_short = o->falls_short || falls_short;
}

static void tell_of_company(open_caches *c, int failure)
{
    const meeting *m = &c->meeting;
    if (!c->outcome.is_shared)
        tell(c, true, "this loader has caches of its own, since sharing failed: %s",
             strerror(failure));
    else if (m->was_barred)
        tell(c, true,
             "not shared with a loader whose memory is out of reach, as in another "
             "container");
    else if (m->met_stranger)
        tell(c, true,
             "not shared with a loader of another build, or of another budget under ulimit");
    else
        tell(c, false, "shared with this user's loaders of the same cache_dir");
    if (c->outcome.is_shared && failure)
        tell(c, true, "; one of the two is this loader's own: %s", strerror(failure));
}

/* They may be this loader's images too, which only reading them would show. */
static void tell_of_room(open_caches *c, int which)
{
    const shared_store *s = &c->stores[which];
    int64_t used = (int64_t)store_used(&s->store), budget = shared_store_budget(s);
    if (used == STORE_OVERHEAD || used < budget - budget / 10)
        return;
    tell(c, true, "; others have already filled %s of the %s of %s", format_bytes(used).text,
         format_bytes(budget).text, keys[which]);
    c->outcome.found_pixels_full = c->outcome.found_pixels_full || which == PIXELS;
}

static void tell_of_disk(open_caches *c, table_file_use use, int failure)
{
    if (use == TABLES_KEPT)
        tell(c, false, "; seek tables last on disk");
    else
        tell(c, true, "; %sseek tables cannot be kept under cache_dir: %s",
             use == TABLES_ONLY_READ ? "new " : "", strerror(failure));
}

/* ---- Opening ---- */

static uint64_t secret_seed(void)
{
    uint64_t seed = (uint64_t)clock_now();
    (void)!getrandom(&seed, sizeof seed, GRND_NONBLOCK);
    return seed;
}

/* In another mount namespace, a path may lead to another file. */
static uint64_t mount_namespace(void)
{
    struct stat s;
    return stat("/proc/self/ns/mnt", &s) == 0 ? s.st_ino : 0;
}

/* The keys in the file and in the store must have one seed, so whichever is there first gives it to
 * the other. Returns whether there is a file to use. */
static bool prepare_disk(open_caches *c, int64_t bytes)
{
    uint64_t seed = c->stores[SEEK_TABLES].store.seed;
    table_file_use use = TABLES_NOT_KEPT;
    errno = c->meeting.folder_errno;
    if (c->meeting.folder[0])
        use = table_file_prepare(&c->disk, c->meeting.folder, bytes, seed ? seed : secret_seed());
    tell_of_disk(c, use, errno);
    c->disk.build = image_caches_build();
    return use != TABLES_NOT_KEPT;
}

/* Returns 0, or the errno of why the store is not common. It may then be missing. */
static int open_common(open_caches *c, int which, cache_size size)
{
    store_name name = meeting_name_store(&c->meeting, keys[which], size.budget);
    segment *memory = meeting_find(&c->meeting, &name);
    stoker_error why = {0};
    if (!memory && shared_store_create(&memory, name.label, name.capacity, &why) != STOKER_OK)
        return why.system_errno ? why.system_errno : ENOMEM;
    shared_store_enter(&c->stores[which], memory, size.budget, size.allowance);
    c->is_common[which] = true;
    return meeting_offer(&c->meeting, keys[which], &name, memory) ? 0 : errno;
}

static stoker_status open_own(open_caches *c, int which, int64_t bytes, stoker_error *err)
{
    segment *memory;
    stoker_status status = shared_store_create(&memory, keys[which], bytes, err);
    if (status == STOKER_OK)
        shared_store_enter(&c->stores[which], memory, bytes, bytes);
    else
        error_prefix(err, "%s", keys[which]);
    return status;
}

/* Returns whether there is a file for the seek tables. That comes last, since others wait only so
 * long for the turn, and would then make stores of their own if they found none. */
static bool meet_others(open_caches *c, const cache_size *sizes, const cache_wishes *wishes)
{
    if (!meeting_begin(&c->meeting, wishes->cache_dir, wishes->uses_disk)) {
        tell_of_company(c, errno);
        return false;
    }
    int failure = 0;
    for (int which = 0; which < STORES; which++) {
        int reason = sizes[which].budget > 0 ? open_common(c, which, sizes[which]) : 0;
        c->outcome.is_shared = c->outcome.is_shared || (c->is_common[which] && !reason);
        failure = failure ? failure : reason;
    }
    tell_of_company(c, failure);
    for (int which = 0; which < STORES; which++)
        if (c->is_common[which])
            tell_of_room(c, which);
    bool has_disk =
        wishes->uses_disk && sizes[SEEK_TABLES].budget > 0 && prepare_disk(c, wishes->disk_bytes);
    meeting_end_turn(&c->meeting);
    return has_disk;
}

stoker_status image_caches_open(image_caches **out, const cache_wishes *wishes, stoker_error *err)
{
    const cache_size sizes[STORES] = {wishes->seek_tables, wishes->pixels};
    *out = NULL;
    if (sizes[SEEK_TABLES].budget == 0 && sizes[PIXELS].budget == 0)
        return STOKER_OK;
    open_caches *c = caches_new();
    if (!c)
        return FAIL_MEMORY(err);
    c->opener = getpid();
    c->caches.outlook = derive_seed(wishes->outlook, mount_namespace());
    bool has_disk = wishes->cache_dir && meet_others(c, sizes, wishes);
    if (!wishes->cache_dir)
        tell(c, false, "as cache_scope asks");
    stoker_status status = STOKER_OK;
    for (int which = 0; status == STOKER_OK && which < STORES; which++) {
        shared_store *s = &c->stores[which];
        if (sizes[which].budget > 0 && !s->memory)
            status = open_own(c, which, sizes[which].allowance, err);
        if (s->memory)
            shared_store_propose_seed(s, has_disk ? c->disk.head.seed : secret_seed());
    }
    if (status == STOKER_OK)
        *out = finish(c, has_disk);
    else
        image_caches_close(&c->caches);
    return status;
}

int64_t image_caches_pixel_room(const cache_wishes *wishes)
{
    meeting m;
    if (!wishes->cache_dir || !meeting_begin(&m, wishes->cache_dir, wishes->uses_disk))
        return wishes->pixels.allowance;
    store_name name = meeting_name_store(&m, keys[PIXELS], wishes->pixels.budget);
    segment *memory = meeting_find(&m, &name);
    meeting_leave(&m, true);
    if (!memory)
        return wishes->pixels.allowance;
    shared_store s;
    shared_store_follow(&s, memory, (store_account){0});
    int64_t room =
        max_i64(shared_store_budget(&s), wishes->pixels.budget) - (int64_t)store_used(&s.store);
    shared_store_close(&s, common_segment_leave(memory));
    return clamp_i64(room, 0, wishes->pixels.allowance);
}

const cache_outcome *image_caches_outcome(const image_caches *caches)
{
    return &((const open_caches *)caches)->outcome;
}

int64_t image_caches_added(const store *s)
{
    return s ? shared_store_added((const shared_store *)s) : 0;
}

/* ---- Further processes of the same loader ---- */

void image_caches_invite(const image_caches *caches, cache_invitation *out)
{
    const open_caches *c = (const open_caches *)caches;
    memset(out, 0, sizeof *out);
    for (int which = 0; which < STORES; which++) {
        out->files[which] = c->stores[which].memory ? c->stores[which].memory->fd : -1;
        out->accounts[which] = c->stores[which].account;
    }
    out->outlook = caches->outlook;
    out->has_disk = caches->disk != NULL;
    out->disk = c->disk;
    out->disk.opening = 0;
}

static stoker_status follow(shared_store *s, int fd, store_account account, stoker_error *err)
{
    segment *memory;
    TRY(segment_adopt(&memory, fd, err));
    fd_close(&memory->fd);
    shared_store_follow(s, memory, account);
    return STOKER_OK;
}

stoker_status image_caches_join(image_caches **out, const cache_invitation *invitation,
                                stoker_error *err)
{
    open_caches *c = caches_new();
    stoker_status status = c ? STOKER_OK : FAIL_MEMORY(err);
    for (int which = 0; which < STORES; which++) {
        int fd = invitation->files[which];
        if (fd >= 0 && status == STOKER_OK)
            status = follow(&c->stores[which], fd, invitation->accounts[which], err);
        else
            fd_close(&fd);
    }
    *out = NULL;
    if (status != STOKER_OK) {
        image_caches_close((image_caches *)c);
        return status;
    }
    c->caches.outlook = invitation->outlook;
    c->disk = invitation->disk;
    *out = finish(c, invitation->has_disk);
    return STOKER_OK;
}

/* ---- Closing ---- */

void image_caches_close_files(image_caches *caches)
{
    open_caches *c = (open_caches *)caches;
    for (int which = 0; c && which < STORES; which++)
        if (c->stores[which].memory && !c->is_common[which])
            fd_close(&c->stores[which].memory->fd);
}

void image_caches_close(image_caches *caches)
{
    open_caches *c = (open_caches *)caches;
    if (!c)
        return;
    bool is_opener = c->opener == getpid();
    meeting_leave(&c->meeting, is_opener);
    table_file_close(&c->disk);
    for (int which = 0; which < STORES; which++) {
        shared_store *s = &c->stores[which];
        shared_store_close(s,
                           is_opener && (!c->is_common[which] || common_segment_leave(s->memory)));
    }
    free(c);
}
