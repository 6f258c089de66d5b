/* What the services share in making requests and reading replies. */
#ifndef STOKER_STORAGE_CLOUD_REQUESTS_H
#define STOKER_STORAGE_CLOUD_REQUESTS_H

#include <jansson.h>
#include <stdio.h>

#include "storage/remote/service.h"

static inline span body_of(const http_reply *reply)
{
    return (span){reply->body.data, reply->body.size};
}

/* Appends an endpoint, without the slashes at its end. `setting` says where the user gave it. */
stoker_status url_begin(buffer *url, const char *endpoint, const char *setting, stoker_error *err);

/* The host and the port of a URL that url_begin has accepted. */
span url_authority(const char *url);

/* Appends `before`, such as "&prefix=", and the encoded text; or nothing if that is NULL or empty.
 * False when memory runs out. */
bool append_parameter(buffer *out, const char *before, const char *text);

/* Undoes percent-encoding, in place. False if that would give a zero byte. */
bool percent_decode(char *text, bool plus_is_space);

bool headers_mention(const http_request *request, const char *text);

/* Gives NULL for what is not JSON. The parser's complaint is not kept, as it quotes the text. */
stoker_status json_of(span text, json_t **out, stoker_error *err);
/* NULL unless the member is a text that is not empty. `object` may be NULL. */
const char *json_member(const json_t *object, const char *name);

/* The one word that an error reply has for its cause, such as "NoSuchKey" or "invalid_grant"; or
 * "". The rest is never shown, since a server may quote the request. */
typedef struct error_code {
    char text[64];
} error_code;
error_code error_code_of(const http_reply *reply);

static inline bool status_is_passing(int status)
{
    return status == 408 || status == 429 || status >= 500;
}

/* Writes the cause into a reply_judgement. */
#define EXPLAIN(out, ...) snprintf((out)->cause, sizeof(out)->cause, __VA_ARGS__)

/* For what `prepare` returns. A wrong setting is neither a bad sample nor an absent object. */
stoker_status as_refusal(stoker_status status, stoker_error *err);

/* For a look at a name that can only be a folder's, which is then found by listing. */
stoker_status fail_as_no_file(stoker_error *err);

/* Whether each part of a listed name could be a file's: not empty, "." or "..". */
bool is_file_path(const char *name);

#endif
