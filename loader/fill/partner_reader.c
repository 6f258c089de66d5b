#include "loader/fill/partner_reader.h"

#include "base/mishap.h"
#include "base/sizes.h"

enum { MOST_CHOICES = 8 };

static sample_context *context_of(const partner_reader *p)
{
    return p->rows->setup->stages.context;
}

/* The last resort is the row's own sample. */
static bool has_run_out(const partner_reader *p, int k)
{
    return p->choices[k] >= min_i64(p->plan->samples, MOST_CHOICES);
}

static int64_t index_of(const partner_reader *p, int k)
{
    int64_t row = (p->row + p->choices[k]) % p->plan->samples;
    return has_run_out(p, k) ? p->own_index : listed_partners(p->plan)[row * PARTNERS + k];
}

static stoker_status open_inputs(partner_reader *p, inputs *in, stoker_error *err)
{
    const stages *s = &p->rows->setup->stages;
    stoker_status status = inputs_open(in, s, &p->rows->worker, err);
    if (status == STOKER_OK)
        status = inputs_use_scratch(in, err);
    for (int field = 0; status == STOKER_OK && field < s->dataset_fields; field++)
        in->sample.cells[field].reader = p->rows->in.sample.cells[field].reader;
    if (status != STOKER_OK) {
        inputs_close(in);
        *in = (inputs){0};
    }
    return status;
}

static stoker_status read_one(partner_reader *p, int k, stoker_error *err)
{
    const setup *s = p->rows->setup;
    const stoker_sample *own = &p->rows->in.sample;
    inputs *in = &p->in[k];
    if (in->count == 0)
        TRY(open_inputs(p, in, err));
    inputs_begin(in, own->epoch, derive_seed(derive_seed(own->seed, SEED_PARTNERS), k));
    error_clear(err);
    TRY(inputs_check(in, s->dataset.fill(s->dataset.user, index_of(p, k), &in->sample, err), "fill",
                     err));
    TRY(stages_run_first(&s->stages, &in->sample, &p->rows->own_output, err));
    return in->sample.is_filtered ? FAIL(err, STOKER_ERROR_DATA, "a mosaic's images were filtered")
                                  : STOKER_OK;
}

static stoker_status read_partners(void *user, stoker_error *err)
{
    partner_reader *p = user;
    sample_context *context = context_of(p);
    for (int k = 0; !p->are_read && k < PARTNERS; k++) {
        context->in_hand = 1 + k;
        context->sources[1 + k] = &p->in[k].sample;
        TRY(read_one(p, k, err));
    }
    context->in_hand = 0;
    p->are_read = true;
    return STOKER_OK;
}

void partner_reader_begin(partner_reader *p, rows *r, const map_plan *plan, int64_t row,
                          int attempt, int64_t index)
{
    p->rows = r;
    p->plan = plan;
    p->row = row;
    p->own_index = index;
    p->are_read = false;
    for (int k = 0; k < PARTNERS; k++)
        p->choices[k] = attempt;
    sample_context *context = context_of(p);
    context->read_partners = read_partners;
    context->user = p;
    context->in_hand = 0;
}

bool partner_reader_pass_over(partner_reader *p, stoker_status status, const stoker_error *err)
{
    int k = context_of(p)->in_hand - 1;
    if (status >= 0 || is_runtime_failure(status) || error_is_mishap(err) || k < 0 ||
        has_run_out(p, k))
        return false;
    context_of(p)->in_hand = 0;
    p->choices[k]++;
    p->are_read = false;
    return true;
}

void partner_reader_close(partner_reader *p)
{
    for (int k = 0; k < PARTNERS; k++)
        inputs_close(&p->in[k]);
    *p = (partner_reader){0};
}
