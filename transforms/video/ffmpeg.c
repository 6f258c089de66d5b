#include "transforms/video/ffmpeg.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/late_library.h"
#include "base/system/server_path.h"

/* A module is named for the major version of the libavformat that it was built with. That of FFmpeg
 * 5 is 59, and each release adds one. */
enum { OLDEST_MAJOR = 59, NEWEST_MAJOR = 79, MAJOR_LESS_RELEASE = 54 };

#define NO_MODULE "%s is no FFmpeg module of stoker " STOKER_VERSION

static struct {
    void *_Atomic library;
    const ffmpeg_module *module;
    const char *version;
} loaded;

/* `major` is 0 for a module that the user has named. */
static stoker_status try_module(const char *path, int major, stoker_error *err)
{
    char advice[PATH_MAX + 256];
    if (major)
        snprintf(advice, sizeof advice,
                 "its libraries did not load; install FFmpeg %d (on Debian or Ubuntu, the package "
                 "ffmpeg), or build stoker from its source with the FFmpeg that you have",
                 major - MAJOR_LESS_RELEASE);
    else
        snprintf(advice, sizeof advice, NO_MODULE, path);
    void *_Atomic library = NULL;
    TRY(library_load(path, advice, &library, err));
    const ffmpeg_module *module = dlsym(library, FFMPEG_MODULE_SYMBOL);
    if (!module || strcmp(module->stoker_version, STOKER_VERSION) != 0)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED, NO_MODULE "%s", path,
                    module ? " (it is of another version)" : "");
    loaded.library = library;
    return STOKER_OK;
}

/* The newest whose libraries are there. */
static stoker_status find_module(stoker_error *err)
{
    const char *named = getenv("STOKER_FFMPEG_MODULE");
    if (named && *named)
        return try_module(named, 0, err);
    stoker_status status =
        FAIL(err, STOKER_ERROR_UNSUPPORTED,
             "this build has no module for it; install FFmpeg 5.1 or later with its headers (on "
             "Debian or Ubuntu, libavformat-dev and libswscale-dev), and build stoker again");
    char room[PATH_MAX], path[PATH_MAX + 32];
    const char *server = server_path(room);
    for (int major = NEWEST_MAJOR; status == STOKER_ERROR_UNSUPPORTED && major >= OLDEST_MAJOR;
         major--) {
        snprintf(path, sizeof path, "%.*s/stoker-ffmpeg-%d.so",
                 (int)(strrchr(server, '/') - server), server, major);
        if (access(path, F_OK) == 0)
            status = try_module(path, major, err);
    }
    return status;
}

static void start_module(void)
{
    loaded.module = dlsym(loaded.library, FFMPEG_MODULE_SYMBOL);
    loaded.version = loaded.module->start(stoker_fail);
}

stoker_status ffmpeg_load(const char *need, const ffmpeg_module **module, stoker_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    stoker_error why;
    stoker_status status = loaded.library ? STOKER_OK : find_module(&why);
    *module = NULL;
    if (status == STOKER_ERROR_UNSUPPORTED)
        return FAIL(err, STOKER_ERROR_UNSUPPORTED, "%s needs FFmpeg, and %s", need, why.message);
    if (status != STOKER_OK) {
        error_copy(err, &why);
        return status;
    }
    pthread_once(&once, start_module);
    *module = loaded.module;
    return STOKER_OK;
}

bool ffmpeg_describe(buffer *out)
{
    const ffmpeg_module *module;
    stoker_error why;
    return ffmpeg_load("it", &module, &why) == STOKER_OK
               ? buffer_printf(out, "video: FFmpeg %s\n", loaded.version)
               : buffer_printf(out, "video: none (%s)\n", why.message);
}

static bool has_at(span head, size_t offset, const char *mark)
{
    return head.size >= offset + strlen(mark) &&
           memcmp(head.data + offset, mark, strlen(mark)) == 0;
}

bool ffmpeg_takes_sound(span head)
{
    bool is_adts = head.size >= 2 && head.data[0] == 0xff && (head.data[1] & 0xf6) == 0xf0;
    return is_adts || has_at(head, 4, "ftyp") || has_at(head, 0, "\x1a\x45\xdf\xa3") ||
           has_at(head, 0, "\x30\x26\xb2\x75");
}

stoker_status ffmpeg_decode_sound(file_source *file, const char *format, sound *out,
                                  stoker_error *err)
{
    const ffmpeg_module *module;
    stoker_status status = ffmpeg_load("that", &module, err);
    if (status == STOKER_OK)
        status = module->read_sound(file, out, err);
    if (status == STOKER_ERROR_DATA || status == STOKER_ERROR_UNSUPPORTED)
        error_prefix(err, "cannot decode the sound file: it is %s", format);
    return status;
}
