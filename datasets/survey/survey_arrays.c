/* Files of arrays, whose names tell the fields; and files of tokens. */
#include <stdio.h>
#include <stdlib.h>

#include "datasets/records/fields/field_set.h"
#include "datasets/records/file_names.h"
#include "datasets/records/index/text_set.h"
#include "datasets/survey/surveyors.h"
#include "datasets/tokens/token_file.h"

enum { WINDOW = 1024, FEWEST_TOKENS = 4096 };

/* ---- Tokens ---- */

typedef struct token_facts {
    int64_t count;
    bool has_documents, is_doubtful;
} token_facts;

static stoker_status look_at_tokens(const char *path, stoker_dtype dtype, token_facts *facts,
                                    stoker_error *err)
{
    file_list list = {0}, partners = {0};
    token_file file = {0};
    short_text doubt = {""};
    TRY(file_list_of_one(path, &list, err));
    stoker_status status = token_partners_find(&list, &partners, err);
    if (status == STOKER_OK)
        status =
            token_file_open(&file, list.files, partners.files, (token_claims){dtype}, &doubt, err);
    *facts = (token_facts){file.tokens.shape[0], file.document_count > 0, doubt.text[0]};
    token_file_close(&file);
    file_list_free(&partners);
    file_list_free(&list);
    return status;
}

/* Leaves `*dtype` 0 for a file that has a header. */
static stoker_status guess_dtype(const char *path, stoker_dtype *dtype, token_facts *facts,
                                 stoker_error *err)
{
    static const stoker_dtype guesses[] = {0, STOKER_UINT16, STOKER_UINT32, STOKER_INT64};
    for (size_t i = 0; i < COUNT_OF(guesses); i++) {
        stoker_status status = look_at_tokens(path, *dtype = guesses[i], facts, err);
        if (status == STOKER_OK ? !facts->is_doubtful || i == 0 : status != STOKER_ERROR_CONFIG)
            return status;
    }
    return look_at_tokens(path, *dtype = STOKER_UINT16, facts, err);
}

stoker_status survey_tokens(survey *s, stoker_error *err)
{
    stoker_dtype dtype;
    token_facts facts;
    TRY(guess_dtype(s->files.paths[0], &dtype, &facts, err));
    propose_type_and_path(s, "tokens");
    if (dtype)
        propose(s->out,
                "  dtype: %s  # a guess, since the file has no header; `vocab_size` checks it\n",
                stoker_dtype_name(dtype));
    if (facts.has_documents) {
        propose(s->out, "  documents: true\n");
        propose_role(s->out, ROLE_DOCUMENTS, text_of("tokens"));
    } else {
        propose(s->out,
                "  seq_len: %d  # or for whole documents, `documents: true` and their `eos`\n",
                clamp_i64(facts.count - 1, 1, WINDOW));
    }
    return STOKER_OK;
}

/* ---- Arrays ---- */

/* "images" of "train-images-idx3-ubyte.gz", and "x" of "x_train_07.npy". */
static span field_of(const char *path)
{
    span rest = after_last(text_of(path), '/'), word;
    bool is_mnist = text_starts_with(rest, "t10k-");
    rest = text_from(rest, is_mnist ? strlen("t10k-") : 0);
    while ((word = text_take_word(&rest)).size > 0 && part_named_by(word))
        continue;
    return word.size == 0 || text_is_among(word, "npy") ? text_of("data") : word;
}

static void propose_field(proposal *out, const file_choice *all, size_t first, const char **room)
{
    span name = field_of(all->paths[first]);
    file_choice own = {all->census, all->family, room};
    for (size_t i = first; i < all->count; i++)
        if (text_equals(field_of(all->paths[i]), name))
            own.paths[own.count++] = all->paths[i];
    propose(out, "    %q: ", name);
    propose_files(out, &own);
    propose(out, "\n");
}

static stoker_status propose_fields(proposal *out, const file_choice *files, stoker_error *err)
{
    text_set names = {0};
    const char **room = calloc(files->count, sizeof *room);
    bool ok = room != NULL;
    propose(out, "  fields:  # each is the rows of these files\n");
    for (size_t i = 0; ok && i < files->count && text_set_count(&names) <= MAX_FIELDS; i++) {
        if (text_set_find(&names, field_of(files->paths[i])) >= 0)
            continue;
        ok = text_set_add(&names, field_of(files->paths[i])) >= 0;
        propose_field(out, files, i, room);
    }
    free(room);
    text_set_free(&names);
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

static bool are_tokens(const file_choice *files)
{
    token_facts facts;
    for (size_t i = 1; i < files->count; i++)
        if (!text_equals(field_of(files->paths[i]), field_of(files->paths[0])))
            return false;
    return look_at_tokens(files->paths[0], 0, &facts, NULL) == STOKER_OK &&
           facts.count >= FEWEST_TOKENS;
}

/* Arrays that lie together need not belong together, which only opening shows. */
static stoker_status check_opens(const survey *s, stoker_error *err)
{
    opened_proposal opened = {0};
    stoker_status status = open_proposal(s->out, s->context, &opened, err);
    opened_proposal_close(&opened);
    return status;
}

stoker_status survey_arrays(survey *s, stoker_error *err)
{
    if (are_tokens(&s->files))
        return survey_tokens(s, err);
    if (text_is_among(file_extension(text_of(s->files.paths[0])), "npz safetensors")) {
        propose_type_and_path(s, "arrays");
        propose(s->out, "  # Each member is a field. To take only some: fields: {x: x_train}\n");
        return check_opens(s, err);
    }
    propose(s->out, "  type: arrays\n");
    TRY(propose_fields(s->out, &s->files, err));
    s->out->writes_validation = true;
    if (s->held_out.count > 0)
        TRY(propose_fields(s->out, &s->held_out, err));
    s->out->writes_validation = false;
    return check_opens(s, err);
}
