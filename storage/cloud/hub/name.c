#include "storage/cloud/hub/name.h"

#include <stdio.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/text.h"
#include "storage/cloud/requests.h"

static const char *take_kind(const char **at)
{
    static const char *const KINDS[] = {"datasets", "spaces", "models"};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        size_t size = strlen(KINDS[i]);
        if (strncmp(*at, KINDS[i], size) == 0 && (*at)[size] == '/') {
            *at += size + 1;
            return KINDS[i];
        }
    }
    return "models";
}

static bool take_id(const char **at, hub_name *out)
{
    size_t size = strspn(*at, HUB_NAME_LETTERS);
    if (size > 0 && (*at)[size] == '/')
        size += 1 + strspn(*at + size + 1, HUB_NAME_LETTERS);
    else if ((*at)[size] != '@')
        return false;
    snprintf(out->id, sizeof out->id, "%.*s", (int)size, *at);
    *at += size;
    return size < sizeof out->id && is_file_path(out->id);
}

/* A slash ends it, except in the hub's own refs. Any other is written %2F. */
static bool take_revision(const char **at, hub_name *out)
{
    span text = text_of(*at);
    size_t size = text_starts_with(text, "refs/convert/") ? strlen("refs/convert/")
                  : text_starts_with(text, "refs/pr/")    ? strlen("refs/pr/")
                                                          : 0;
    size += strcspn(*at + size, "/");
    snprintf(out->revision, sizeof out->revision, "%.*s", (int)size, *at);
    *at += size;
    if (strcmp(out->revision, "~parquet") == 0)
        snprintf(out->revision, sizeof out->revision, "refs/convert/parquet");
    return size < sizeof out->revision && percent_decode(out->revision, false) &&
           is_file_path(out->revision);
}

stoker_status hub_name_parse(const char *path, hub_name *out, stoker_error *err)
{
    const char *at = path + strlen("hf://");
    *out = (hub_name){take_kind(&at), .revision = "main"};
    bool is_sound = take_id(&at, out);
    if (is_sound && *at == '@') {
        at++;
        is_sound = take_revision(&at, out);
    }
    out->file = at + (*at == '/');
    return is_sound && (*at == '/' || *at == '\0')
               ? STOKER_OK
               : FAIL(err, STOKER_ERROR_CONFIG,
                      "expected hf://datasets/OWNER/NAME[@REVISION]/PATH");
}
