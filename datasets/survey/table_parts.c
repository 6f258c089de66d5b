#include "datasets/survey/table_parts.h"

const char *survey_file_among(const survey *s, size_t number, size_t count)
{
    return s->files.paths[number ? number * (s->files.count - 1) / (count - 1) : 0];
}

bool names_label(span name)
{
    return text_is_among(name, "label labels class target y category species");
}

bool names_label_or_id(span name)
{
    return names_label(name) || text_is_among(name, "id index");
}

void propose_vector_lead(proposal *out, const char *field, int64_t position)
{
    if (position == 0)
        propose(out, "    %s:  # one vector of these columns\n      from: [", field);
    else
        propose(out, position % 6 ? ", " : ",\n             ");
}

void propose_vector_end(proposal *out, bool has_blanks)
{
    propose(out, "]\n      as: float\n%s",
            has_blanks ? "      default: nan  # for empty cells\n" : "");
}

void propose_left_out(proposal *out, int64_t columns)
{
    if (columns > 0)
        propose(out, "    # %d more columns are left out\n", columns);
}

void propose_role_of(proposal *out, span field, field_use use)
{
    if (use == AS_IMAGE || use == AS_AUDIO || use == AS_VIDEO)
        propose_role(out,
                     use == AS_IMAGE   ? ROLE_IMAGE
                     : use == AS_AUDIO ? ROLE_SOUND
                                       : ROLE_VIDEO,
                     field);
    else if (names_places(field))
        propose_role(out, ROLE_PLACES, field);
    else if (use == AS_TEXT && text_is_among(field, "text content code"))
        propose_role(out, ROLE_TEXT, field);
}

stoker_status propose_conditions(proposal *out, const proposal *conditions, stoker_error *err)
{
    if (conditions->text.size > 0 && conditions->failure.status == STOKER_OK)
        propose(out, "  where:  # leaves out the rows that lack these\n%s",
                (const char *)conditions->text.data);
    return error_copy(err, &conditions->failure);
}
