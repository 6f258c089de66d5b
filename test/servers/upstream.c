/* Answering with another local server's response. Host is kept, and so signatures stay valid. */
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/servers/server.h"

static bool is_header(const char *line, const char *name)
{
    return strncasecmp(line, name, strlen(name)) == 0;
}

/* As HTTP/1.0, so that the response is not chunked and ends with the connection. */
static void pass_request(int fd, const request *in)
{
    const char *rest = strchr(in->text, '\n') + 1;
    const char *range = in->ignore_range ? strcasestr(in->text, "\nRange:") : NULL;
    dprintf(fd, "%s %s HTTP/1.0\r\n%.*s%s", in->method, in->target,
            range ? (int)(range + 1 - rest) : 0, rest, range ? strchr(range + 1, '\n') + 1 : rest);
}

static void take_response(FILE *from, const request *in, response *out)
{
    char line[8192];
    if (!fgets(line, sizeof line, from) || !strchr(line, ' ')) {
        answer_error(out, 502, "BadGateway");
        return;
    }
    FILE *body = body_begin(out, (int)strtol(strchr(line, ' '), NULL, 10));
    size_t used = 0;
    while (fgets(line, sizeof line, from) && line[0] != '\r') {
        if (is_header(line, "Content-Length:")) {
            if (strcmp(in->method, "HEAD") == 0)
                out->length = strtoll(strchr(line, ':') + 1, NULL, 10);
        } else if (!is_header(line, "Connection:") && used + sizeof line < sizeof out->headers) {
            used += (size_t)snprintf(out->headers + used, sizeof line, "%s", line);
        }
    }
    while (!feof(from) && !ferror(from))
        fwrite(line, 1, fread(line, 1, sizeof line, from), body);
    fclose(body);
}

void upstream_answer(int port, const request *in, response *out)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    FILE *from = fdopen(fd, "r");
    if (!from)
        abort();
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        pass_request(fd, in);
    take_response(from, in, out);
    fclose(from);
}
