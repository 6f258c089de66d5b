#include "loader/schema/objects/object_roles.h"

#include <string.h>

#include "base/dtype.h"
#include "base/sizes.h"

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

bool are_nested_together(const stoker_field *a, const stoker_field *b)
{
    size_t length = (size_t)(last_part(a->name) - a->name);
    return last_part(b->name) == b->name + length && strncmp(a->name, b->name, length) == 0;
}

bool is_named_as_entries(const stoker_field *field)
{
    static const char *const names[] = {"labels", "label", "classes", "category", "category_id",
                                        "area",   "areas", "iscrowd", "crowd",    "difficult"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(field->name, names[i]) == 0)
            return true;
    return last_part(field->name) != field->name; /* as in objects.bbox and objects.category */
}

bool fits_role(object_role role, const stoker_field *field)
{
    const char *form;
    return object_role_fits(role, field, &form);
}

object_role role_by_name(const stoker_field *field)
{
    const char *name = last_part(field->name);
    if (strcasestr(name, "box") && fits_role(ROLE_BOXES, field))
        return ROLE_BOXES;
    if ((strcasestr(name, "point") || strcasestr(name, "landmark")) &&
        fits_role(ROLE_KEYPOINTS, field))
        return ROLE_KEYPOINTS;
    bool is_plural =
        strcasestr(name, "masks") && fits_role(ROLE_MASKS, field) && field->shape[2] != 1;
    return is_plural ? ROLE_MASKS : ROLE_NONE;
}

object_role declared_role(const stoker_field *field)
{
    switch (field->kind) {
    case STOKER_KIND_BOXES:
        return ROLE_BOXES;
    case STOKER_KIND_KEYPOINTS:
        return ROLE_KEYPOINTS;
    case STOKER_KIND_MASKS:
    case STOKER_KIND_ENCODED_MASKS:
        return ROLE_MASKS;
    default:
        return field->kind == STOKER_KIND_ARRAY && field->flags & STOKER_FIELD_PER_OBJECT
                   ? ROLE_ENTRIES
                   : ROLE_NONE;
    }
}

object_role role_of_follower(const stoker_field *field)
{
    object_role named = role_by_name(field);
    bool has_corners = field->ndim == 2 && field->shape[1] == 4 && !dtype_fits_int64(field->dtype);
    return named ? named : has_corners && fits_role(ROLE_BOXES, field) ? ROLE_BOXES : ROLE_NONE;
}
