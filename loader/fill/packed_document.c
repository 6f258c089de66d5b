/* Checking a document before it is packed. */
#include <inttypes.h>

#include "base/dtype.h"
#include "base/error.h"
#include "loader/fill/packed_row.h"

static const cell *cell_of(const rows *r, int value_number)
{
    return &r->in.sample.cells[value_number];
}

static int64_t entry_at(const cell *c, int64_t at)
{
    return dtype_integer_at(c->field->dtype, c->data, at);
}

static document_entries entries_of(const cell *c)
{
    return (document_entries){c->field->dtype, c->data};
}

packed_document packed_document_in(const rows *r)
{
    const grouping *how = &r->setup->grouping;
    packed_document document = {entries_of(cell_of(r, how->value))};
    if (how->mask_value >= 0)
        document.mask = entries_of(cell_of(r, how->mask_value));
    return document;
}

/* An unsigned field holds -100 wrapped around. */
static bool betrays_labels(int64_t entry)
{
    return entry < 0 || entry == (uint16_t)NO_LABEL || entry == (uint32_t)NO_LABEL;
}

static stoker_status check_mask_entry(const grouping *how, const char *name, int64_t entry,
                                      stoker_error *err)
{
    int64_t most = how->dtype == STOKER_INT32 ? INT32_MAX : INT64_MAX;
    if (!how->mask_has_labels && betrays_labels(entry))
        return FAIL(err, STOKER_ERROR_DATA,
                    "field '%s' holds %" PRId64
                    ", and `pack.mask` takes 0 for no target; for labels "
                    "that are -100 where a token is no target, use `pack.labels`",
                    name, entry);
    if (how->mask_has_labels && entry != NO_LABEL && entry != how->ignore &&
        (entry < 0 || entry > most))
        return FAIL(err, STOKER_ERROR_DATA,
                    "field '%s' holds %" PRId64 ", and a label is a token or -100", name, entry);
    return STOKER_OK;
}

/* Hugging Face's labels repeat their tokens. Others may be meant, so this is only a warning. */
static stoker_status note_odd_labels(const rows *r, const cell *labels, const cell *tokens,
                                     int64_t index, stoker_error *err)
{
    for (int64_t i = 0; i < tokens->shape[0]; i++) {
        if (entry_at(labels, i) < 0 || entry_at(labels, i) == entry_at(tokens, i))
            continue;
        int64_t *note = reply_add(r->task->reply, NOTE_ODD_LABELS, sizeof *note);
        if (!note)
            return FAIL_MEMORY(err);
        *note = index;
        break;
    }
    return STOKER_OK;
}

stoker_status packed_document_check(const rows *r, int64_t index, stoker_error *err)
{
    const grouping *how = &r->setup->grouping;
    if (how->mask_value < 0)
        return STOKER_OK;
    const cell *mask = cell_of(r, how->mask_value), *tokens = cell_of(r, how->value);
    if (mask->shape[0] != tokens->shape[0])
        return FAIL(err, STOKER_ERROR_DATA,
                    "field '%s' has %" PRId64 " entries for the %" PRId64 " tokens of '%s'",
                    mask->field->name, mask->shape[0], tokens->shape[0], how->field.name);
    for (int64_t i = 0; i < mask->shape[0]; i++)
        TRY(check_mask_entry(how, mask->field->name, entry_at(mask, i), err));
    return how->mask_has_labels ? note_odd_labels(r, mask, tokens, index, err) : STOKER_OK;
}
