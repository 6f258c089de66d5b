/* Connections, each on a thread that mostly sleeps. server.h says how to use the program. */
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "test/servers/server.h"

static const char *root;
static int upstream, listener;

static bool is_whole(const request *in)
{
    char length[32];
    const char *end = strstr(in->text, "\r\n\r\n");
    return end && (!header_of(in->text, "Content-Length", length, sizeof length) ||
                   (size_t)(end + 4 - in->text) + strtoul(length, NULL, 10) <= in->size);
}

static bool read_request(int fd, request *in)
{
    in->size = 0;
    do {
        ssize_t got = read(fd, in->text + in->size, sizeof in->text - 1 - in->size);
        if (got <= 0)
            return false;
        in->size += (size_t)got;
        in->text[in->size] = '\0';
    } while (!is_whole(in));
    return sscanf(in->text, "%15s %8191s", in->method, in->target) == 2;
}

/* False if the client hangs up first. */
static bool wait_until(int fd, int64_t time)
{
    int64_t left = time - clock_now();
    return left <= 0 || poll_for(&(struct pollfd){fd, POLLRDHUP}, 1, left) == 0;
}

/* Each piece leaves when its last byte is due, so that nothing arrives faster than the rate. Pieces
 * are large, since waking up is most of what this program costs. */
static bool send_body(int fd, const response *out, int64_t size, double rate, int64_t start)
{
    int64_t piece = rate > 0 ? (int64_t)(rate / 100) + 1 : INT32_MAX;
    off_t offset = out->offset;
    for (int64_t sent = 0; sent < size;) {
        int64_t step = size - sent < piece ? size - sent : piece;
        if (rate > 0 && !wait_until(fd, start + (int64_t)((double)(sent + step) / rate * SECOND)))
            return false;
        ssize_t done = sendfile(fd, out->body, &offset, (size_t)step);
        if (done <= 0)
            return false;
        sent += done;
    }
    return true;
}

static bool send_head(int fd, const response *out, bool body_follows)
{
    char head[MAX_HEAD + 128];
    int size =
        snprintf(head, sizeof head, "HTTP/1.1 %d %s\r\n%sContent-Length: %" PRId64 "\r\n\r\n",
                 out->status, out->status < 300 ? "OK" : "Not OK", out->headers, out->length);
    return send(fd, head, (size_t)size, body_follows ? MSG_MORE : 0) == size;
}

static bool is_control(const request *in)
{
    return strncmp(in->target, "/_control", strlen("/_control")) == 0;
}

static void make_response(request *in, fault met, response *out)
{
    out->headers[0] = '\0';
    out->offset = 0;
    in->ignore_range = met == FAULT_IGNORE_RANGE;
    if (is_control(in))
        control_answer(in, out);
    else if (met == FAULT_429)
        answer_error(out, 429, "TooManyRequests");
    else if (met == FAULT_500)
        answer_error(out, 500, "InternalError");
    else if (met == FAULT_503)
        answer_error(out, 503, "SlowDown");
    else if (root)
        folder_answer(root, in, out);
    else
        upstream_answer(upstream, in, out);
    if (out->length < 0)
        out->length = lseek(out->body, 0, SEEK_END);
}

/* False if the connection is to end. */
static bool treat(int fd, request *in, treatment given, response *out)
{
    int64_t start = clock_now() + given.delay + (given.fault == FAULT_SLOW ? given.stall : 0);
    if (given.fault == FAULT_RESET || given.fault == FAULT_STALL) {
        control_record(in, 0, 0, given.fault);
        wait_until(fd, start + (given.fault == FAULT_STALL ? given.stall : 0));
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        return false;
    }
    make_response(in, given.fault, out);
    int64_t size = strcmp(in->method, "HEAD") == 0 ? 0 : out->length;
    size = given.fault == FAULT_SHORT ? size / 2 : size;
    control_record(in, out->status, size, given.fault);
    /* A small body goes with its head, in one wake-up of both sides. */
    int64_t sending = given.rate > 0 ? (int64_t)((double)size / given.rate * SECOND) : 0;
    bool sent = wait_until(fd, start + (sending < 10 * MILLISECOND ? sending : 0)) &&
                send_head(fd, out, size > 0) && send_body(fd, out, size, given.rate, start);
    close(out->body);
    return sent && given.fault != FAULT_SHORT;
}

static void *serve(void *descriptor)
{
    int fd = (int)(intptr_t)descriptor;
    request in;
    response out;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (bool open = true, counted = false; open && read_request(fd, &in); counted = true) {
        if (is_control(&in)) {
            make_response(&in, FAULT_NONE, &out);
            if (send_head(fd, &out, true))
                send_body(fd, &out, out.length, 0, 0);
            close(out.body);
            break;
        }
        if (!counted)
            control_count_connection();
        open = treat(fd, &in, control_begin(&in), &out);
        control_end();
    }
    close(fd);
    return NULL;
}

static void *accept_all(void *unused)
{
    for (;;) {
        pthread_t thread;
        int fd = accept(listener, NULL, NULL);
        if (fd >= 0 && pthread_create(&thread, NULL, serve, (void *)(intptr_t)fd) == 0)
            pthread_detach(thread);
        else if (fd >= 0)
            close(fd);
    }
    return unused;
}

/* Gives the port, or -1. */
static int listen_on(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        return -1;
    return ntohs(address.sin_port);
}

int main(int argc, char **argv)
{
    int port = 0;
    bool known = true;
    for (int i = 1; i < argc && known; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");
        if (value && strcmp(name, "root") == 0)
            root = value;
        else if (value && strcmp(name, "upstream") == 0)
            upstream = (int)strtol(value, NULL, 10);
        else if (value && strcmp(name, "port") == 0)
            port = (int)strtol(value, NULL, 10);
        else
            known = value && control_set(name, value);
    }
    if (!known || !root == !upstream) {
        fputs("usage: store-server root=FOLDER|upstream=PORT [SETTING=VALUE...]\n", stderr);
        return 2;
    }
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN); /* which tests send to their whole group */

    pthread_t thread;
    if ((port = listen_on(port)) < 0 || pthread_create(&thread, NULL, accept_all, NULL) != 0) {
        perror("store-server");
        return 1;
    }
    dprintf(STDOUT_FILENO, "%d\n", port);
    for (char ignored; read(STDIN_FILENO, &ignored, 1) > 0;)
        continue;
    _exit(0);
}
