#include "base/text/secrets.h"

#include <stdbool.h>
#include <string.h>

static void replace(char *from, const char *to, const char *with)
{
    size_t size = strlen(with);
    memmove(from + size, to, strlen(to) + 1);
    memcpy(from, with, size); /* NOLINT(bugprone-not-null-terminated-result) */
}

/* A "?" with no "=" after it is a wildcard. What ends a query may belong to the sentence. */
static void hide_query(char *url)
{
    char *end = url + strcspn(url, "\n\""), *mark = memchr(url, '?', (size_t)(end - url));
    if (!mark)
        return;
    end = mark + strcspn(mark, " \n\"");
    while (strchr(":;,)'", end[-1]))
        end--;
    if (end - mark >= 4 && memchr(mark, '=', (size_t)(end - mark)))
        replace(mark + 1, end, "...");
}

void hide_url_secrets(char *text)
{
    for (char *host = text; (host = strstr(host, "://"));) {
        bool is_web = (host - text >= 4 && strncasecmp(host - 4, "http", 4) == 0) ||
                      (host - text >= 5 && strncasecmp(host - 5, "https", 5) == 0);
        host += strlen("://");
        const char *last_at = memrchr(host, '@', strcspn(host, "/ \n"));
        if (last_at)
            replace(host, last_at + 1, "");
        if (is_web)
            hide_query(host);
    }
}
