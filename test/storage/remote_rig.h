/* For the tests of the remote store: a server of the folder "root", and a session. */
#ifndef STOKER_TEST_STORAGE_REMOTE_RIG_H
#define STOKER_TEST_STORAGE_REMOTE_RIG_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "storage/object.h"
#include "storage/remote/session.h"
#include "test/support/store_server.h"
#include "test/support/support.h"

static store_server server;
static remote_session *session;

static inline void end_session(void)
{
    remote_enter((remote_scope){0});
    remote_session_free(session);
    session = NULL;
}

/* As a new run would. */
static inline void begin_session(int64_t disk_cache, int64_t retry_for)
{
    end_session();
    assert_ok(
        remote_session_new(&session, (remote_settings){"cache", disk_cache, retry_for}, &err));
    remote_enter((remote_scope){session});
}

static inline void begin(int64_t disk_cache)
{
    mkdir("root", 0777);
    server = store_server_start("root");
    begin_session(disk_cache, 60 * SECOND);
}

static inline void end(void)
{
    end_session();
    store_server_stop(&server);
}

static inline int64_t served(const char *counter)
{
    return store_server_count(&server, counter);
}

static inline int64_t counted(tally_item item)
{
    tally sum = {0};
    remote_session_add_counts(session, &sum);
    return sum.counts[item];
}

static inline void make_bytes(uint64_t seed, int64_t offset, uint8_t *out, int64_t size)
{
    uint64_t word = 0;
    for (int64_t at = offset; at < offset + size; at++) {
        if (at == offset || at % 8 == 0)
            word = mix_bits((seed << 40) + (uint64_t)at / 8);
        *out++ = (uint8_t)(word >> at % 8 * 8);
    }
}

/* A file whose bytes follow from its seed. Its version is unknown until it is looked at. */
typedef struct served_file {
    data_file file;
    uint64_t seed;
    char url[96];
} served_file;

static inline void serve_file(served_file *out, const char *name, int64_t size, uint64_t seed)
{
    uint8_t *bytes = malloc((size_t)size + 1);
    make_bytes(seed, 0, bytes, size);
    write_file("next", bytes, (size_t)size);
    free(bytes);
    require(rename("next", text("root/%s", name)) == 0);
    *out = (served_file){{out->url, out->url, size, VERSION_UNKNOWN}, seed};
    snprintf(out->url, sizeof out->url, "%s/%s", server.url, name);
}

static inline void learn_version(served_file *f)
{
    object_info info;
    assert_ok(object_look(f->url, &info, &err));
    require(info.size == f->file.size);
    f->file.version = info.version;
}

/* Bytes that arrive must be right. */
static inline stoker_status read_open(const open_object *object, uint64_t seed, int64_t offset,
                                      int64_t size)
{
    require(size >= 0);
    uint8_t *got = malloc((size_t)size + 1), *wanted = malloc((size_t)size + 1);
    stoker_status status = object_read(object, offset, got, (size_t)size, &err);
    make_bytes(seed, offset, wanted, size);
    require(status != STOKER_OK || memcmp(got, wanted, (size_t)size) == 0);
    free(got);
    free(wanted);
    return status;
}

static inline stoker_status read_part(const served_file *f, int64_t offset, int64_t size)
{
    open_object object;
    TRY(object_open_listed(&f->file, &object, &err));
    stoker_status status = read_open(&object, f->seed, offset, size);
    object_close(&object);
    return status;
}

static inline stoker_status read_whole(const served_file *f)
{
    return read_part(f, 0, f->file.size);
}

/* Hints and reads of every size and alignment, in an order that `seed` decides. */
static inline void read_at_random(const served_file *f, int count, uint64_t seed)
{
    rng r = {seed};
    for (int i = 0; i < count; i++) {
        int64_t offset = (int64_t)rng_below(&r, (uint64_t)f->file.size);
        offset -= rng_below(&r, 4) ? 0 : offset % 4096;
        int64_t size = 1 + (int64_t)rng_below(&r, UINT64_C(1) << rng_below(&r, 20));
        if (rng_below(&r, 2))
            object_expect(&f->file, offset, size);
        else
            assert_ok(read_part(f, offset, min_i64(size, f->file.size - offset)));
    }
}

#endif
