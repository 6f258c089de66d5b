#include "storage/presence.h"

#include "base/mishap.h"

stoker_status object_seek(const char *path, object_info *out, stoker_error *err)
{
    stoker_error why;
    bool is_told = object_look(path, out, &why) == STOKER_OK || !error_is_mishap(&why);
    return is_told ? STOKER_OK : error_copy(err, &why);
}

stoker_status object_find(const char *path, bool *exists, stoker_error *err)
{
    object_info info;
    stoker_status status = object_seek(path, &info, err);
    *exists = status == STOKER_OK && (info.type != OBJECT_ABSENT || info.is_link);
    return status;
}
