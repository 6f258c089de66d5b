/* The parts of requests, and bodies that are made in memory. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test/servers/server.h"

bool header_of(const char *head, const char *name, char *out, size_t capacity)
{
    size_t size = strlen(name);
    out[0] = '\0';
    for (const char *at = strchr(head, '\n'); at && at[1] != '\r'; at = strchr(at + 1, '\n')) {
        if (strncasecmp(at + 1, name, size) != 0 || at[1 + size] != ':')
            continue;
        const char *value = at + size + 2 + strspn(at + size + 2, " ");
        snprintf(out, capacity, "%.*s", (int)strcspn(value, "\r"), value);
        return true;
    }
    return false;
}

void percent_decode(const char *text, size_t size, char *out, size_t capacity)
{
    size_t used = 0;
    for (size_t i = 0; i < size && used + 1 < capacity; i++) {
        out[used++] = text[i];
        if (text[i] == '%' && i + 2 < size) {
            out[used - 1] = (char)strtol((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
    }
    out[used] = '\0';
}

bool parameter_of(const request *in, const char *name, char *out, size_t capacity)
{
    size_t size = strlen(name);
    out[0] = '\0';
    for (const char *at = strchr(in->target, '?'); at; at = strchr(at + 1, '&')) {
        if (strncmp(at + 1, name, size) != 0 || at[1 + size] != '=')
            continue;
        percent_decode(at + size + 2, strcspn(at + size + 2, "&"), out, capacity);
        return true;
    }
    return false;
}

FILE *body_begin(response *out, int status)
{
    out->status = status;
    out->body = memfd_create("body", MFD_CLOEXEC);
    out->length = -1;
    FILE *file = fdopen(dup(out->body), "w");
    if (!file)
        abort();
    return file;
}

void answer_error(response *out, int status, const char *code)
{
    FILE *body = body_begin(out, status);
    fprintf(body, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, code);
    fclose(body);
}
