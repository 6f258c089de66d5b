#include "loader/schema/objects/object_entries.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "loader/schema/objects/object_roles.h"
#include "transforms/step_search.h"

typedef struct linker {
    transform_entry *entries, *end;
    const stoker_field *fields;
    const stoker_hooks *hooks;
} linker;

/* Views that lead in a circle get their error later, and any field meanwhile. */
static const stoker_field *field_of(const linker *l, const transform_entry *e)
{
    for (ptrdiff_t left = l->end - l->entries; e->source >= 0 && left > 0; left--)
        e = &l->entries[e->source];
    return &l->fields[e->source < 0 ? e->from : 0];
}

/* ---- Roles ----------------------------------------------------------------------------------- */

static void find_role(const linker *l, transform_entry *e)
{
    if (e->source >= 0 || value_get(e->written, "as"))
        return;
    e->role = declared_role(field_of(l, e));
    if (!e->role && e->follow)
        e->role = role_of_follower(field_of(l, e));
}

static bool moves(const transform_entry *e)
{
    return e->role && e->role != ROLE_ENTRIES;
}

static bool leads_objects(const transform_entry *e)
{
    return e->role == ROLE_BOXES && e->boxes < 0 && !e->stays;
}

/* What names boxes under `follow` leaves with them, and moves only if it is said to. */
static stoker_status link_to_named_boxes(const linker *l, transform_entry *e, stoker_error *err)
{
    const transform_entry *named = &l->entries[e->leader];
    const stoker_field *field = field_of(l, e);
    if (named->role && (named->role != ROLE_BOXES || named == e || named->boxes >= 0 ||
                        (named->follow && l->entries[named->leader].role)))
        return FAIL_AT(e->follow, err, "'%s' is no image, nor the boxes of one; follow those",
                       named->name);
    if (named->role && !value_get(e->written, "as") && e->source < 0 && !declared_role(field))
        e->role = role_by_name(field) ? role_by_name(field) : ROLE_ENTRIES;
    if (named->role && !e->role)
        return FAIL_AT(e->follow, err, "'%s' holds boxes; follow their image", named->name);
    if (named->role)
        e->boxes = e->leader;
    else if (!e->role && e->source < 0 && !value_get(e->written, "as") && field->ndim == 1 &&
             fits_role(ROLE_ENTRIES, field))
        e->role = ROLE_ENTRIES;
    return STOKER_OK;
}

/* ---- The image ------------------------------------------------------------------------------- */

static bool is_picture(const linker *l, const transform_entry *e)
{
    const stoker_field *field = field_of(l, e);
    bool has_pixels = field->kind == STOKER_KIND_ARRAY && field->dtype == STOKER_UINT8 &&
                      field->ndim >= 2 && e->steps.count > 0;
    return e->keep && !e->follow && !e->role &&
           (has_pixels || field->kind == STOKER_KIND_IMAGE ||
            field->kind == STOKER_KIND_ENCODED_IMAGE || field->kind == STOKER_KIND_ENCODED_VIDEO);
}

static stoker_status find_image(const linker *l, transform_entry *e, stoker_error *err)
{
    for (const transform_entry *other = l->entries; other < l->end; other++) {
        if (!is_picture(l, other))
            continue;
        if (e->leader < 0)
            e->leader = (int)(other - l->entries);
        else if (!e->stays && other->steps.count + l->entries[e->leader].steps.count > 0)
            return FAIL_AT(e->written ? e->written : other->written, err,
                           "'%s' may lie on '%s' or on '%s'; say which, with `%s: {follow: %s}` "
                           "under `transforms`, or leave it as it is with `follow: off`",
                           e->name, l->entries[e->leader].name, other->name, e->name, other->name);
    }
    return STOKER_OK;
}

/* ---- The boxes ------------------------------------------------------------------------------- */

static bool is_unclaimed(const transform_entry *e)
{
    return !e->role && !e->follow && !e->stays && e->source < 0;
}

static bool has_an_entry_for_each(const stoker_field *field, const stoker_field *boxes)
{
    return field->kind == STOKER_KIND_ARRAY && field->ndim > 0 && boxes->ndim == 2 &&
           field->shape[0] == boxes->shape[0];
}

static void join_by_name(const linker *l, transform_entry *e)
{
    const stoker_field *field = field_of(l, e);
    for (const transform_entry *b = l->entries; b < l->end && !e->role; b++)
        if (leads_objects(b) && has_an_entry_for_each(field, field_of(l, b)) &&
            are_nested_together(field, field_of(l, b)))
            e->role = role_by_name(field)          ? role_by_name(field)
                      : is_named_as_entries(field) ? ROLE_ENTRIES
                                                   : ROLE_NONE;
    if (e->role == ROLE_BOXES) /* their format is not known */
        e->role = ROLE_NONE;
}

/* Boxes under their own name come before views of them, and neighbours in a group before those. */
static int claim_of(const linker *l, const transform_entry *b, const transform_entry *e)
{
    if (!leads_objects(b) || (e->leader >= 0 && e->leader != b->leader))
        return 0;
    return 1 + (!b->is_view && !e->is_view) +
           2 * are_nested_together(field_of(l, b), field_of(l, e));
}

static stoker_status find_boxes(const linker *l, transform_entry *e, stoker_error *err)
{
    const transform_entry *best = NULL, *tied = NULL;
    for (const transform_entry *b = l->entries; b < l->end; b++) {
        int claim = claim_of(l, b, e), most = best ? claim_of(l, best, e) : 0;
        tied = claim > most ? NULL : claim > 0 && claim == most ? b : tied;
        best = claim > most ? b : best;
    }
    if (tied)
        return FAIL_AT(e->written ? e->written : tied->written, err,
                       "'%s' may go with '%s' or with '%s'; say which, with `%s: {follow: %s}` "
                       "under `transforms`, or make a view of it for each",
                       e->name, best->name, tied->name, e->name, best->name);
    e->boxes = best ? (int)(best - l->entries) : -1;
    return STOKER_OK;
}

/* Without boxes nothing leaves, but a mosaic still joins the entries of its samples. */
static void find_other_objects(const linker *l, transform_entry *e)
{
    for (const transform_entry *other = l->entries; other < l->end && e->leader < 0; other++)
        if (moves(other) && !other->stays)
            e->leader = other->leader;
    if (e->leader < 0)
        e->role = ROLE_NONE;
}

static stoker_status link_to_boxes(const linker *l, transform_entry *e, stoker_error *err)
{
    bool is_one_object = e->role == ROLE_KEYPOINTS && field_of(l, e)->ndim == 2;
    if (e->role != ROLE_BOXES && e->boxes < 0 && !e->stays && !is_one_object)
        TRY(find_boxes(l, e, err));
    if (e->boxes >= 0) {
        e->leader = l->entries[e->boxes].leader;
        e->stays = l->entries[e->boxes].stays;
    } else if (e->role == ROLE_ENTRIES && e->stays) {
        e->role = ROLE_NONE;
    } else if (e->role == ROLE_ENTRIES) {
        find_other_objects(l, e);
    }
    return STOKER_OK;
}

/* ---- Checks ---------------------------------------------------------------------------------- */

static stoker_status check_form(const linker *l, const transform_entry *e, stoker_error *err)
{
    const stoker_field *field = field_of(l, e);
    const char *form = "objects come straight from the dataset's fields";
    if (!e->role || (e->source < 0 && object_role_fits(e->role, field, &form)))
        return STOKER_OK;
    return FAIL_AT(e->written, err, "field '%s' is %s %s, and %s", field->name,
                   stoker_dtype_name(field->dtype), format_shape(field->shape, field->ndim).text,
                   form);
}

static stoker_status check_keys(const transform_entry *e, stoker_error *err)
{
    static const struct {
        const char *key;
        bool for_boxes, for_keypoints, for_masks;
    } keys[] = {{"min_size", true},
                {"min_visible", true},
                {"flip_pairs", false, true},
                {"upright", true, true, true}};
    if (e->role && value_get(e->written, "fill"))
        return FAIL_AT(e->written, err, "`fill` is for a mask of class ids, or a second image");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        bool applies = e->role == ROLE_BOXES
                           ? keys[i].for_masks || (keys[i].for_boxes && e->boxes < 0)
                       : e->role == ROLE_KEYPOINTS ? keys[i].for_keypoints
                                                   : e->role == ROLE_MASKS && keys[i].for_masks;
        if (!applies && value_get(e->written, keys[i].key))
            return FAIL_AT(e->written, err, "`%s` is for %s", keys[i].key,
                           keys[i].for_masks   ? "boxes, keypoints and masks of objects"
                           : keys[i].for_boxes ? "boxes that follow an image"
                                               : "keypoints that follow an image");
    }
    return STOKER_OK;
}

static void warn_if_left_behind(const linker *l, const transform_entry *e)
{
    const stoker_field *field = field_of(l, e);
    object_role seeming = role_by_name(field);
    for (const transform_entry *other = l->entries; other < l->end; other++) {
        if (seeming && is_picture(l, other) && other != e && other->steps.count > 0) {
            log_message(l->hooks, STOKER_EVENT_WARNING,
                        "'%s' does not follow '%s', and is wrong if that is cropped, resized or "
                        "flipped; write `%s: {follow: %s}` under `transforms`%s, or else `follow: "
                        "off`",
                        e->name, other->name, e->name, other->name,
                        seeming == ROLE_BOXES ? " if it is [x0, y0, x1, y1] in pixels" : "");
            return;
        }
        if (!e->written && leads_objects(other) && other->leader >= 0 &&
            l->entries[other->leader].steps.count > 0 &&
            has_an_entry_for_each(field, field_of(l, other))) {
            log_message(l->hooks, STOKER_EVENT_WARNING,
                        "'%s' keeps its entries when some of '%s' are cropped away; write `%s: "
                        "{follow: %s}` under `transforms` if it has one for each, or else "
                        "`follow: off`",
                        e->name, other->name, e->name, other->name);
            return;
        }
    }
}

static bool has_a_left_point(const stoker_field *field)
{
    for (int64_t i = 0; i < field->class_count; i++)
        if (strcasestr(field->class_names[i], "left"))
            return true;
    return false;
}

static void warn_if_sides_stay(const linker *l, const transform_entry *e)
{
    if (e->role == ROLE_KEYPOINTS && !e->stays && e->leader >= 0 && !e->rules.flip_pairs &&
        steps_find_within(l->entries[e->leader].steps.written, "random_flip") &&
        has_a_left_point(field_of(l, e)))
        log_message(l->hooks, STOKER_EVENT_WARNING,
                    "a flip makes the left points of '%s' right ones; write `%s: {flip_pairs: "
                    "names}` under `transforms` to swap them, or else `flip_pairs: off`",
                    e->name, e->name);
}

stoker_status object_entries_link(transform_entry *entries, int count, const stoker_field *fields,
                                  const stoker_hooks *hooks, stoker_error *err)
{
    const linker l = {entries, entries + count, fields, hooks};
    transform_entry *e;
    for (e = entries; e < l.end; e++)
        find_role(&l, e);
    for (e = entries; e < l.end; e++) {
        if (e->follow)
            TRY(link_to_named_boxes(&l, e, err));
        TRY(check_form(&l, e, err));
    }
    for (e = entries; e < l.end; e++)
        if (is_unclaimed(e))
            join_by_name(&l, e);
    for (e = entries; e < l.end; e++)
        if (moves(e) && !e->follow && (e->keep || e->role == ROLE_BOXES))
            TRY(find_image(&l, e, err));
    for (e = entries; e < l.end; e++)
        if (e->role && e->keep)
            TRY(link_to_boxes(&l, e, err));
    for (e = entries; e < l.end; e++) {
        TRY(check_keys(e, err));
        warn_if_sides_stay(&l, e);
        if (is_unclaimed(e) && e->keep && !declared_role(field_of(&l, e)))
            warn_if_left_behind(&l, e);
    }
    return STOKER_OK;
}
