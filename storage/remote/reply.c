#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/text/text.h"
#include "storage/disk_cache/cache_file.h"
#include "storage/remote/exchange.h"

uint64_t remote_version(span tag)
{
    tag = text_from(tag, text_starts_with(tag, "W/") ? 2 : 0);
    if (tag.size >= 2 && tag.data[0] == '"' && tag.data[tag.size - 1] == '"')
        tag = (span){tag.data + 1, tag.size - 2};
    return XXH3_64bits(tag.data, tag.size) | FIRST_TOLD_VERSION;
}

static uint64_t version_in(const remote_service *service, void *state, const remote_ask *ask)
{
    if (service->version)
        return service->version(state, ask);
    const char *tag = http_header(&ask->reply, "ETag");
    tag = tag ? tag : http_header(&ask->reply, "Last-Modified");
    return tag ? remote_version(text_of(tag)) : VERSION_UNKNOWN;
}

/* Takes digits and then the byte `after`; -1 if they are not there. */
static int64_t take_number(const char **text, char after)
{
    size_t digits = *text ? strspn(*text, "0123456789") : 0;
    if (digits == 0 || digits > 18 || (*text)[digits] != after)
        return -1;
    int64_t number = strtoll(*text, NULL, 10);
    *text += digits + (after != '\0');
    return number;
}

static int64_t number_in(const http_reply *reply, const char *name)
{
    const char *text = http_header(reply, name);
    return take_number(&text, '\0');
}

#define FAIL_FOR_GOOD(x, status, ...) (stoker_fail(&(x)->error, status, __VA_ARGS__), MEANS_FAILED)

/* Of a Content-Range: how many bytes it promises, or -1 if they are not the right ones. */
static int64_t read_range(const char *range, const transfer *t, int64_t *total)
{
    const char *at = range + strcspn(range, "0123456789");
    int64_t first = take_number(&at, '-'), last = take_number(&at, '/'), size = last + 1 - first;
    *total = take_number(&at, '\0');
    bool is_right = first == t->offset && first <= last && last < *total && size <= t->size &&
                    size >= min_i64(min_i64(t->size, CACHE_PAGE), *total - first);
    return is_right ? size : -1;
}

bool reply_begins_well(exchange *x, void *state, const transfer *t)
{
    remote_ask so_far = {x->ask.path, x->ask.purpose, .reply = t->reply};
    const char *range = http_header(&t->reply, "Content-Range");
    x->found = (object_info){OBJECT_FILE, .version = version_in(x->service, state, &so_far)};
    return range && read_range(range, t, &x->found.size) > t->drained + BODY_PIECE;
}

static reply_meaning understand_part(exchange *x, const char *range, const transfer *t)
{
    int64_t size = read_range(range, t, &x->found.size);
    if (size < 0)
        return FAIL_FOR_GOOD(x, STOKER_ERROR_SYSTEM,
                             "the server was asked for %" PRId64 " bytes from %" PRId64
                             " and answers with the range '%.80s'",
                             t->size, t->offset, range);
    if (t->end == TRANSFER_ANSWERED && t->drained + (int64_t)x->ask.reply.body.size == size)
        return MEANS_DONE;
    stoker_fail(&x->error, STOKER_ERROR_UNAVAILABLE, "the reply is not as long as it says");
    return MEANS_LATER;
}

static reply_meaning understand_whole(exchange *x, const transfer *t)
{
    x->found.size = number_in(&x->ask.reply, "Content-Length");
    bool is_complete = t->size > 0 && t->end == TRANSFER_ANSWERED;
    /* With neither a length nor chunks, a cut looks like the end. */
    if (is_complete && http_header(&x->ask.reply, "Transfer-Encoding"))
        x->found.size = (int64_t)x->ask.reply.body.size;
    if (x->found.size >= 0 && (x->ask.purpose == ASK_LOOK || (is_complete && t->offset == 0)))
        return MEANS_DONE;
    return FAIL_FOR_GOOD(
        x, STOKER_ERROR_SYSTEM,
        "the server ignores Range%s, so no part of a file can be read from it; use "
        "a server that honours Range (Python's http.server does not), copy the "
        "files, or stream them with `pipe: \"curl -fsSL {}\"`",
        x->found.size < 0 ? " and tells no size" : "");
}

static reply_meaning understand_success(exchange *x, void *state, const transfer *t)
{
    const char *range = t->size > 0 ? http_header(&x->ask.reply, "Content-Range") : NULL;
    if (x->ask.purpose == ASK_OWN)
        return t->end == TRANSFER_ANSWERED
                   ? MEANS_DONE
                   : FAIL_FOR_GOOD(x, STOKER_ERROR_SYSTEM,
                                   "the reply is larger than the limit of %s",
                                   format_bytes((int64_t)t->limit).text);
    if (!range && x->ask.reply.status != 200)
        return FAIL_FOR_GOOD(x, STOKER_ERROR_SYSTEM, "the server answers %d with no Content-Range",
                             x->ask.reply.status);
    x->found = (object_info){OBJECT_FILE, .version = version_in(x->service, state, &x->ask)};
    return range ? understand_part(x, range, t) : understand_whole(x, t);
}

static const char *usual_cause(int status)
{
    switch (status) {
    case 401:
    case 403:
        return "access is denied; check the credentials, and that a signed URL has not expired";
    case 404:
    case 410:
        return "there is no such file; check the name, in which case matters";
    case 407:
        return "the proxy wants credentials; put them in https_proxy or http_proxy";
    case 429:
        return "the server asks for fewer requests";
    default:
        return status >= 500 ? "the server is failing" : "the server refuses the request";
    }
}

static void describe_failure(exchange *x, const reply_judgement *j)
{
    int status = x->ask.reply.status;
    bool is_absent =
        j->is_absent || (j->verdict != REPLY_FAILED && (status == 404 || status == 410));
    /* Only what is absent says anything of a sample, so only that may get a stand-in. */
    stoker_fail(&x->error, is_absent ? STOKER_ERROR_IO : STOKER_ERROR_SYSTEM, "%s (HTTP %d)",
                j->cause[0] ? j->cause : usual_cause(status), status);
    x->error.system_errno = is_absent ? ENOENT : status == 401 || status == 403 ? EACCES : 0;
}

/* Seconds, or a date. */
static int64_t wait_asked(const http_reply *reply)
{
    const char *text = http_header(reply, "Retry-After");
    int64_t seconds = number_in(reply, "Retry-After");
    struct tm date = {0};
    if (text && seconds < 0 && strptime(text, "%a, %d %b %Y %H:%M:%S GMT", &date))
        seconds = timegm(&date) - time(NULL);
    return clamp_i64(seconds, 0, 3600) * SECOND;
}

/* A signed URL is good for GET alone, and only the answer to a GET says why it is refused. */
static bool head_will_not_do(const exchange *x)
{
    int status = x->ask.reply.status;
    return x->ask.purpose == ASK_LOOK && !x->looks_by_get &&
           (status == 400 || status == 401 || status == 403 || status == 405 || status == 501 ||
            (status == 200 && number_in(&x->ask.reply, "Content-Length") < 0));
}

static reply_meaning understand_status(exchange *x, void *state, const transfer *t)
{
    int status = x->ask.reply.status;
    if (status / 100 == 2)
        return understand_success(x, state, t);
    if (status / 100 == 3 && http_header(&x->ask.reply, "Location"))
        return MEANS_MOVED;
    if (status == 416 && t->size > 0 && t->offset == 0) {
        x->found = (object_info){OBJECT_FILE};
        x->ask.reply.body.size = 0;
        return MEANS_DONE;
    }
    if (x->ask.purpose == ASK_READ && (status == 412 || status == 416))
        return FAIL_FOR_GOOD(x, STOKER_ERROR_IO, CHANGED_CAUSE);
    return status == 408 || status == 429 || (status >= 500 && status != 501) ? MEANS_LATER
                                                                              : MEANS_FAILED;
}

reply_meaning reply_understand(exchange *x, void *state, const attempt *a, int64_t *wait)
{
    reply_judgement j = {0};
    if (head_will_not_do(x)) {
        x->looks_by_get = true;
        return MEANS_AGAIN;
    }
    if (x->ask.reply.status / 100 != 2 || x->ask.purpose == ASK_OWN) {
        if (x->service->judge)
            x->service->judge(state, &x->ask, &a->request, &j);
        describe_failure(x, &j);
        *wait = j.wait > 0 ? j.wait : wait_asked(&x->ask.reply);
    }
    return j.verdict == REPLY_AGAIN    ? MEANS_AGAIN
           : j.verdict == REPLY_LATER  ? MEANS_LATER
           : j.verdict == REPLY_FAILED ? MEANS_FAILED
                                       : understand_status(x, state, &a->transfer);
}
