#include "storage/cloud/requests.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/config/json_memory.h"
#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/xml.h"

span url_authority(const char *url)
{
    const char *start = strstr(url, "://") + strlen("://");
    return (span){(const uint8_t *)start, strcspn(start, "/?")};
}

stoker_status url_begin(buffer *url, const char *endpoint, const char *setting, stoker_error *err)
{
    span text = text_trimmed(text_of(endpoint));
    bool is_http = text_starts_with(text, "http://") || text_starts_with(text, "https://");
    if (!is_http || url_authority(endpoint).size == 0 || text_has(url_authority(endpoint), '@'))
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s must have the form https://HOST[:PORT] or http://HOST[:PORT]", setting);
    while (text.data[text.size - 1] == '/')
        text.size--;
    return buffer_printf(url, "%.*s", (int)text.size, (const char *)text.data) ? STOKER_OK
                                                                               : FAIL_MEMORY(err);
}

bool append_parameter(buffer *out, const char *before, const char *text)
{
    return !text || !*text ||
           (buffer_printf(out, "%s", before) && http_append_encoded(out, text, ""));
}

bool percent_decode(char *text, bool plus_is_space)
{
    char *out = text;
    for (const char *at = text; *at; at++, out++) {
        if (at[0] == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            *out = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
            if (*out == '\0')
                return false;
        } else {
            *out = (char)(plus_is_space && *at == '+' ? ' ' : *at);
        }
    }
    *out = '\0';
    return true;
}

bool headers_mention(const http_request *request, const char *text)
{
    return !*text || (request->headers.size > 0 &&
                      memmem(request->headers.data, request->headers.size, text, strlen(text)));
}

stoker_status json_of(span text, json_t **out, stoker_error *err)
{
    return json_text_parse(text, 0, out, NULL) ? STOKER_OK : FAIL_MEMORY(err);
}

const char *json_member(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text && *text ? text : NULL;
}

error_code error_code_of(const http_reply *reply)
{
    error_code code = {""};
    buffer found = {0};
    json_t *json;
    json_of(body_of(reply), &json, NULL);
    const char *word = json ? json_member(json, "error") : xml_find(body_of(reply), "Code", &found);
    if (word && strlen(word) < sizeof code.text && !strpbrk(word, " /+=.-"))
        snprintf(code.text, sizeof code.text, "%s", word);
    json_decref(json);
    buffer_free(&found);
    return code;
}

stoker_status as_refusal(stoker_status status, stoker_error *err)
{
    if (status >= 0 || is_runtime_failure(status))
        return status;
    if (err) {
        err->status = STOKER_ERROR_SYSTEM;
        err->system_errno = EACCES;
    }
    return STOKER_ERROR_SYSTEM;
}

stoker_status fail_as_no_file(stoker_error *err)
{
    errno = ENOENT;
    return FAIL_ERRNO(err, STOKER_ERROR_IO, "nothing lies there");
}

bool is_file_path(const char *name)
{
    for (;; name++) {
        size_t size = strcspn(name, "/");
        if (size <= 2 && strspn(name, ".") == size)
            return false;
        if (*(name += size) == '\0')
            return true;
    }
}
