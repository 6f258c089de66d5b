/* Small JPEGs in every kind of dataset, and loaders over them. */
#ifndef STOKER_TEST_CACHE_RIG_H
#define STOKER_TEST_CACHE_RIG_H

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"
#include "test/support/jpegs.h"
#include "test/support/tar_fixtures.h"
#include "test/support/toy.h"
#include "transforms/image/codecs/jpeg/own.h"

#ifdef HAVE_JPEG

enum { FILES = 24, BATCHES = FILES / 4, WIDTH = 120, HEIGHT = 90 };

/* The same images as a folder, a shard and a manifest. */
static inline void write_images(uint64_t seed)
{
    buffer tar = {0}, manifest = {0};
    require(buffer_printf(&manifest, "file\n"));
    for (int i = 0; i < FILES; i++) {
        jpeg_recipe recipe = {i % 2 ? "221111" : "111111", 85};
        buffer file = patchwork_jpeg((extent){WIDTH, HEIGHT}, recipe, derive_seed(seed, i));
        /* A file that is written again keeps its size and time, so only its bytes tell. */
        while (file.size < 32 * KIB)
            require(buffer_append(&file, "", 1));
        write_file(text("images/%d.jpg", i), file.data, file.size);
        require(utimensat(AT_FDCWD, text("images/%d.jpg", i), (struct timespec[2]){0}, 0) == 0);
        put_tar_member(&tar, text("%d.jpg", i), '0', file.data, file.size);
        require(buffer_printf(&manifest, "images/%d.jpg\n", i));
        buffer_free(&file);
    }
    finish_tar(&tar, "images.tar");
    require(utimensat(AT_FDCWD, "images.tar", (struct timespec[2]){0}, 0) == 0);
    write_file("images.csv", manifest.data, manifest.size);
    buffer_free(&manifest);
}

/* Until the files' times can be trusted. */
static inline void let_files_settle(void)
{
    struct stat info;
    require(stat("images.csv", &info) == 0);
    sleep_ms(info.st_ctim.tv_nsec == 0 ? 2100 : 30);
}

static const char *const datasets[] = {
    "{type:~images,~path:~images}",
    "{type:~tar,~path:~images.tar,~fields:~{image:~jpg}}",
    "{type:~tar,~path:~images.tar,~fields:~{image:~jpg},~stream:~true}",
    "{type:~table,~path:~images.csv,~fields:~{image:~{from:~file,~as:~image}}}",
    "{type:~mix,~datasets:~[{type:~images,~path:~images,~weight:~1}]}",
};

static inline stoker_loader *open_images(int dataset, const char *options)
{
    return open_toy(NULL,
                    text("dataset=%s transforms.image=[random_resized_crop:~24] cache_dir=off "
                         "batch_size=4 shuffle=true %s",
                         datasets[dataset], options));
}

/* Fills in `stats`, if given. */
static inline uint64_t run_epochs(int dataset, const char *options, int epochs, stoker_stats *stats)
{
    stoker_loader *loader = open_images(dataset, options);
    uint64_t digest = digest_next(loader, epochs * BATCHES);
    if (stats)
        *stats = *stoker_get_stats(loader);
    stoker_close(loader);
    return digest;
}

static const char no_cache[] = "workers=0 seek_cache=off jpeg_decoder=libjpeg";

static inline const char *tables_path(void)
{
    return text("cache/images-%u/seek-tables", geteuid());
}

static inline void await_exit(pid_t child, int wanted)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, wanted);
}

#define SHARING "cache_dir=cache pixel_cache=8MiB workers=0"

static inline uint64_t prepare(void)
{
    write_images(1);
    let_files_settle();
    return run_epochs(0, no_cache, 1, NULL);
}

/* The pixel hits of a first epoch, whose bytes must be `wanted`. */
static inline int64_t hits_of(const char *options, uint64_t wanted)
{
    stoker_stats stats;
    require(run_epochs(0, options, 1, &stats) == wanted);
    return min_i64(stats.pixel_cache_hits, FILES) * (stats.pixel_cache_bytes == 0);
}

/* A process that has filled its caches, and keeps them until it is killed. */
static inline pid_t start_holder(const char *options, void (*first)(void))
{
    atomic_int *is_ready = shared_memory(sizeof *is_ready);
    pid_t child = fork();
    if (child == 0) {
        if (first)
            first();
        digest_next(open_images(0, options), BATCHES);
        *is_ready = true;
        hang();
    }
    await(*is_ready);
    return child;
}

static inline void kill_holder(pid_t holder)
{
    kill(holder, SIGKILL);
    await_exit(holder, SIGKILL);
}

static inline void check_scope(const char *options, const char *scope, const char *reason,
                               bool is_noted)
{
    toy_log[0] = '\0';
    stoker_loader *loader = open_images(0, options);
    const stoker_info *info = stoker_get_info(loader);
    ck_assert_str_eq(info->cache_scope, scope);
    ck_assert_msg(strstr(info->cache_reason, reason), "the reason is: %s", info->cache_reason);
    ck_assert_int_eq(strstr(toy_log, info->cache_reason) != NULL, is_noted);
    stoker_close(loader);
}

#endif

#endif
