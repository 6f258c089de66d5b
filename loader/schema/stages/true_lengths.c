/* Planning the field that tells how much of a padded sound is no padding. */
#include <string.h>

#include "base/error.h"
#include "loader/schema/stages/stages.h"
#include "transforms/audio/audio_pipeline.h"

static bool has_field(const stages *s, const char *name)
{
    for (int i = 0; i < stages_field_count(s); i++)
        if (strcmp(stages_fields(s)[i].field.name, name) == 0)
            return true;
    return false;
}

stoker_status stages_add_true_lengths(stages *s, int value_number, const pipeline *last,
                                      stoker_error *err)
{
    stage added = {.input = value_number, .first_output = stages_value_count(s), .output_count = 1};
    TRY(true_lengths_new(&added.pipeline, last, &stages_values(s)[value_number], err));
    batch_field f = {*pipeline_output(added.pipeline), added.first_output, -1, NEVER_REPLACED, -1};
    bool is_taken = has_field(s, f.field.name);
    if (is_taken || !buffer_append(&s->list, &added, sizeof added)) {
        pipeline_free(added.pipeline);
        return is_taken ? FAIL(err, STOKER_ERROR_CONFIG,
                               "`lengths: true` adds '%s_lengths', and another field has that "
                               "name; rename that one",
                               stages_values(s)[value_number].name)
                        : FAIL_MEMORY(err);
    }
    return buffer_append(&s->values, &f.field, sizeof f.field) &&
                   buffer_append(&s->fields, &f, sizeof f)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}
