#include "storage/cloud/hub/model.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/hub/name.h"
#include "storage/cloud/hub/settings.h"

static size_t name_size(const char *text)
{
    return text[0] == '.' || text[0] == '-' ? 0 : strspn(text, HUB_NAME_LETTERS);
}

bool hub_is_model_name(const char *text)
{
    size_t size = name_size(text);
    if (size > 0 && text[size] == '/') {
        text += size + 1;
        size = name_size(text);
    }
    return size > 0 && (text[size] == '\0' || (text[size] == '@' && name_size(text + size + 1)));
}

/* The cache has models--OWNER--NAME/snapshots/COMMIT/FILE, and each branch's commit in refs/. */
static bool find_in_cache(span id, const char *revision, const char *file, char out[PATH_MAX])
{
    char folder[PATH_MAX];
    const char *name = (const char *)id.data, *slash = memchr(name, '/', id.size);
    span last = slash ? text_from(id, (size_t)(slash + 1 - name)) : id;
    hub_own_path("HF_HUB_CACHE HUGGINGFACE_HUB_CACHE", "hub", out);
    snprintf(folder, sizeof folder, "%s/models--%.*s%s%.*s", out, slash ? (int)(slash - name) : 0,
             name, slash ? "--" : "", SHOWN(last));

    buffer text = {0};
    snprintf(out, PATH_MAX, "%s/refs/%s", folder, revision);
    span commit = settings_file_read(out, &text, NULL) == STOKER_OK
                      ? text_trimmed((span){text.data, text.size})
                      : text_of(revision);
    snprintf(out, PATH_MAX, "%s/snapshots/%.*s/%s", folder, SHOWN(commit), file);
    buffer_free(&text);
    return access(out, R_OK) == 0;
}

stoker_status hub_model_locate(const char *model, const char *file, char out[PATH_MAX],
                               stoker_error *err)
{
    span id = {(const uint8_t *)model, strcspn(model, "@")};
    const char *revision = model[id.size] ? model + id.size + 1 : "main";
    if (find_in_cache(id, revision, file, out))
        return STOKER_OK;
    if (hub_is_offline())
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "%s of %s is not in the Hugging Face cache, and HF_HUB_OFFLINE is set", file,
                    model);
    /* The revision also marks where a name with no owner ends. */
    int size = snprintf(out, PATH_MAX, "hf://%.*s@", SHOWN(id));
    for (const char *c = revision; *c && size < PATH_MAX - 4; c++)
        size += snprintf(out + size, 4, *c == '/' ? "%%2F" : "%.1s", c);
    snprintf(out + size, (size_t)(PATH_MAX - size), "/%s", file);
    return STOKER_OK;
}
