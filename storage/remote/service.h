/* A service is one way of reaching objects over HTTP: it turns names into requests, and knows what
 * the replies mean. Connections, ranges, redirects, retries and the cache are done for it.
 *
 * A new one is a file like http_service.c, and a line in storage/stores.c. Its errors give only the
 * cause. STOKER_ERROR_UNAVAILABLE from any of its calls means that a later try may succeed. */
#ifndef STOKER_STORAGE_REMOTE_SERVICE_H
#define STOKER_STORAGE_REMOTE_SERVICE_H

#include "storage/http/message.h"
#include "storage/store.h"

typedef enum ask_purpose {
    ASK_LOOK, /* for an object's size and version */
    ASK_READ,
    ASK_OWN /* the service's own, such as a page of a listing */
} ask_purpose;

/* One thing that is wanted of a service, however many requests it takes. */
typedef struct remote_ask {
    const char *path; /* whole, with its prefix */
    ask_purpose purpose;
    const void *detail; /* of ASK_OWN: whatever `prepare` needs */
    http_reply reply;   /* the last one */
} remote_ask;

typedef enum reply_verdict {
    REPLY_USUAL, /* go by the status: take 2xx, follow 3xx, retry 408, 429 and 5xx, else fail */
    REPLY_AGAIN, /* something was mended, so prepare anew at once; the fourth time it fails */
    REPLY_LATER, /* retry, whatever the status */
    REPLY_FAILED /* give up, whatever the status */
} reply_verdict;

/* Arrives zeroed. */
typedef struct reply_judgement {
    reply_verdict verdict;
    int64_t wait;    /* before a retry, if the reply says so in another way than Retry-After */
    bool is_absent;  /* as 404 says too, except with REPLY_FAILED */
    char cause[600]; /* the cause and what to do, in place of the usual words for the status */
} reply_judgement;

typedef struct remote_service {
    object_store store; /* REMOTE_STORE("s3://", true) */

    /* These are called on one thread, the network's, so `state` needs no lock. It starts as
     * NULL for each loader, and workers inherit it, so it holds memory alone. They may wait, in
     * remote_send or with remote_stop_fd, but all of the process's requests then wait too. */

    /* For every try. `out` arrives with the method set, and Range and If-Match are added later. */
    stoker_status (*prepare)(void **state, const remote_ask *ask, http_request *out,
                             stoker_error *err);
    /* Optional. Sees each reply but a 2xx to a look or a read. `sent` is the request that got it,
     * which after a redirect is not the prepared one. */
    void (*judge)(void *state, const remote_ask *ask, const http_request *sent,
                  reply_judgement *out);
    /* Optional: the version of the object in a 2xx reply, which must be the one that a listing
     * gives. Without it, that is remote_version of the ETag or else of Last-Modified, and reads
     * carry If-Match. VERSION_UNKNOWN passes every check, for a name whose bytes cannot change. */
    uint64_t (*version)(void *state, const remote_ask *ask);
    /* Optional, for people: appends lines that say where `path` is read, and as whom. It is called
     * on any thread, while the network's rests. False when memory runs out. */
    bool (*describe)(const void *state, const char *path, buffer *out);
    void (*free_state)(void *state); /* optional; never given NULL */

    /* Optional, on any thread: whether each loader reads this path at a commit of its own. */
    bool (*is_on_branch)(const char *path);

    /* Optional. Runs on the caller's thread, and works through remote_ask_all. `folder` ends with a
     * slash, and `take` gets names below it, in any order: with `deep` every file at any depth, and
     * otherwise its own files and folders. Where there is nothing, it takes nothing and succeeds.
     * Any status but STOKER_OK from `take` ends it and is passed on. */
    stoker_status (*list)(const char *folder, bool deep, void *user, entry_taker take,
                          stoker_error *err);
} remote_service;

/* Of an ETag or another tag, with or without its quotes. */
uint64_t remote_version(span tag);

/* Sends ASK_OWN asks to one service, all at once and with retries, and waits. Succeeds if each got
 * a 2xx. The caller frees their replies, after a failure too. Not for the network's thread. */
stoker_status remote_ask_all(remote_ask *asks, size_t count, stoker_error *err);

/* For the network's thread: one try of a request of the service's own, such as for credentials. Any
 * reply is a success, and none is followed. The caller frees `out`, after a failure too. */
stoker_status remote_send(const http_request *request, http_reply *out, stoker_error *err);

/* For the network's thread: becomes readable when a wait must end, as command_read wants. */
int remote_stop_fd(void);

extern const remote_service http_service, https_service;

/* ---- What REMOTE_STORE is made of ---- */

stoker_status remote_look(const char *path, object_handle handle, object_info *out,
                          stoker_error *err);
stoker_status remote_look_many(const char *const *paths, size_t count, object_info *out,
                               stoker_error *err);
stoker_status remote_list(const char *folder, const folder_reader *reader, stoker_error *err);
stoker_status remote_list_tree(const char *folder, void *user, entry_taker take, stoker_error *err);
stoker_status remote_open(const char *path, object_handle *out, stoker_error *err);
stoker_status remote_open_listed(const data_file *file, object_handle *out, stoker_error *err);
stoker_status remote_read(object_handle handle, int64_t offset, void *data, size_t size,
                          size_t *got, stoker_error *err);
void remote_close(object_handle handle);
void remote_read_ahead(const char *path, int64_t offset, int64_t size);
void remote_expect(const data_file *file, int64_t offset, int64_t size);
void remote_will_stream(object_handle handle, int64_t end);

#define REMOTE_STORE(its_prefix, can_list)                                                         \
    {                                                                                              \
        .prefix = (its_prefix), .is_remote = true, .look = remote_look, .list = remote_list,       \
        .open = remote_open, .read = remote_read, .close = remote_close,                           \
        .read_ahead = remote_read_ahead, .look_many = remote_look_many,                            \
        .list_tree = (can_list) ? remote_list_tree : NULL, .open_listed = remote_open_listed,      \
        .expect = remote_expect, .will_stream = remote_will_stream                                 \
    }

#endif
