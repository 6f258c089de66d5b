/* Starting store-server (test/servers/server.h) from a test in C. It ends with the test. */
#ifndef STOKER_TEST_SUPPORT_STORE_SERVER_H
#define STOKER_TEST_SUPPORT_STORE_SERVER_H

#include <stdint.h>
#include <sys/types.h>

typedef struct store_server {
    pid_t pid;
    int port, input;
    char url[32]; /* with no slash at its end */
} store_server;

/* Also sets AWS_ENDPOINT_URL, so that the folder ROOT/name is s3://name. */
store_server store_server_start(const char *root);
void store_server_stop(store_server *s);

/* As in "faults=503,reset&fault_next=3". */
void store_server_set(const store_server *s, const char *settings);
/* requests, gets, heads, lists, body_bytes, faults, connections or most_in_flight. */
int64_t store_server_count(const store_server *s, const char *counter);

#endif
