/* store-server: an HTTP server for tests and benchmarks, on the loopback address alone.
 *
 *   store-server root=FOLDER|upstream=PORT [port=N] [log=FILE] [SETTING=VALUE...]
 *
 * It prints its port, and ends when its standard input does. With `root` it serves the folder, each
 * subfolder being also a bucket of an S3 that checks no signature. With `upstream` it passes every
 * request on unchanged. GET /_control?SETTING=VALUE&... changes settings, and answers with the
 * counters as JSON. The settings:
 *
 *   delay_ms      before each response
 *   rate          bytes a second for each connection; 0 is no limit
 *   faults        some of reset,stall,short,429,500,503,ignore_range,slow; one is drawn each time
 *   fault_share   of the requests, from 0 to 1
 *   fault_next    so many of the next requests fail, whatever the share
 *   match         only requests whose target holds this text can fail
 *   seed          of the draws
 *   stall_ms      how long `stall` is silent before it hangs up, and `slow` before it answers
 *   outage        a fault that every request meets, or off
 *   outage_ms     after which the outage ends by itself
 *   clear         sets the counters to zero
 *
 * A line of the log is: method, target, range or "-", status, body bytes, fault or "-". It is
 * written before the response is, like the counters, so a client that has its answer finds it
 * there. */
#ifndef STOKER_TEST_SERVERS_SERVER_H
#define STOKER_TEST_SERVERS_SERVER_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { MAX_HEAD = 32768 };

typedef struct request {
    char text[MAX_HEAD]; /* the head and a small body, with a terminator */
    size_t size;
    char method[16], target[8192];
    bool ignore_range;
} request;

typedef struct response {
    int status;
    char headers[MAX_HEAD]; /* whole lines, without Content-Length */
    int body;               /* a descriptor, or -1 */
    int64_t offset, length;
} response;

typedef enum fault {
    FAULT_NONE,
    FAULT_RESET,
    FAULT_STALL,
    FAULT_SHORT,
    FAULT_429,
    FAULT_500,
    FAULT_503,
    FAULT_IGNORE_RANGE,
    FAULT_SLOW,
    FAULT_COUNT
} fault;

/* What one request is to meet. */
typedef struct treatment {
    fault fault;
    int64_t delay, stall; /* nanoseconds */
    double rate;
} treatment;

/* control.c */
bool control_set(const char *name, const char *value);
void control_answer(const request *in, response *out);
treatment control_begin(const request *in);
void control_record(const request *in, int status, int64_t bytes, fault met);
void control_end(void);
void control_count_connection(void);

/* message.c. The first two give false, and an empty text, for what is absent. */
bool header_of(const char *head, const char *name, char *out, size_t capacity);
bool parameter_of(const request *in, const char *name, char *out, size_t capacity);
void percent_decode(const char *text, size_t size, char *out, size_t capacity);
/* Starts a body to print into; fclose it. */
FILE *body_begin(response *out, int status);
void answer_error(response *out, int status, const char *code);

/* folder.c, listing.c and upstream.c */
void folder_answer(const char *root, const request *in, response *out);
struct stat;
void print_etag(const struct stat *info, char out[64]);
void listing_answer(const char *bucket, const request *in, response *out);
void upstream_answer(int port, const request *in, response *out);

#endif
