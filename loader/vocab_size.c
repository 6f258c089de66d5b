/* What a client must know to store a tokenized field in a narrower type. */
#include <string.h>

#include "loader/loader.h"

int64_t stoker_vocab_size(const stoker_loader *loader, const char *field)
{
    const stages *s = &loader->setup.stages;
    for (const batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s); f++)
        for (const stage *maker = stages_list(s); maker < stages_list(s) + stages_count(s); maker++)
            if (maker->first_output == f->value && maker->pipeline &&
                strcmp(f->field.name, field) == 0)
                return pipeline_vocab_size(maker->pipeline);
    return 0;
}
