/* Asking a server or a program for a credential. For the network's thread. */
#ifndef STOKER_STORAGE_CLOUD_CREDENTIALS_ISSUERS_H
#define STOKER_STORAGE_CLOUD_CREDENTIALS_ISSUERS_H

#include "storage/cloud/credentials/credential.h"

/* A zeroed one is empty. */
typedef struct query {
    http_request request;
    http_reply reply;
} query;

/* Sends the request once. Anything but a 2xx is an error, whose status tells whether it may pass;
 * the reply's status is 0 if none came. */
stoker_status query_send(query *x, stoker_error *err);
/* The same, as a POST of the body, which is a form. */
stoker_status query_post(query *x, stoker_error *err);
void query_free(query *x); /* and leaves it empty */

/* For a server on the machine's own link, which answers at once or is not there. */
void query_make_local(query *x);

/* Runs a program and appends what it prints. Its stderr is shown only if `is_trusted`. */
stoker_status program_output(const char *const *words, bool is_trusted, buffer *out,
                             stoker_error *err);

/* Reads a file that holds a token alone, and leaves it in `out`, trimmed and terminated. */
stoker_status token_file_read(const char *path, buffer *out, stoker_error *err);

#endif
