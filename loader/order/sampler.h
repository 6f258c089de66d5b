/* The order together with the tables that some samplers need: a list of indices, weights, or the
 * sources of a mix. Tables stay in the trainer, which draws from them and puts the indices into the
 * tickets. */
#ifndef STOKER_LOADER_ORDER_SAMPLER_H
#define STOKER_LOADER_ORDER_SAMPLER_H

#include "loader/config/config.h"
#include "loader/order/mixture.h"
#include "loader/order/order.h"
#include "loader/schema/setup.h"

typedef struct mixed_source {
    int64_t start; /* of its samples in the mix */
    order order;
} mixed_source;

typedef struct sampler {
    order order;
    int64_t samples;        /* in the dataset */
    int64_t *list;          /* the members' samples, or NULL for the order's range */
    double *weights;        /* one a sample of the dataset, or NULL */
    uint64_t *thresholds;   /* with weights: their running sum over the members */
    mixed_source *sources;  /* of a mix, or NULL; a list takes their place */
    int64_t *source_starts; /* the members of all sources lie end to end */
    int source_count;
    mixture mixture; /* zeroed under `weights: off` */
    bool is_split;
    uint64_t fingerprint; /* of all but the seed and `shuffle` that decides the order */
} sampler;

extern const option subset_table[];

/* Even after a failure, the sampler must be freed. */
stoker_status sampler_open(sampler *s, const setup *data, const stoker_config *config,
                           stoker_error *err);
void sampler_free(sampler *s);

/* For sampler_open, once the members are chosen: adds up their weights, and fingerprints them. */
stoker_status sampler_settle(sampler *s, stoker_error *err);

/* Makes these the members. A failure changes nothing. */
stoker_status sampler_set_list(sampler *s, const int64_t *indices, int64_t count,
                               stoker_error *err);

static inline bool sampler_has_tables(const sampler *s)
{
    return s->list || s->weights || s->sources;
}

/* Dataset indices at some positions; and the one that some random bits pick. */
void sampler_draw(sampler *s, positions p, int64_t *out);
int64_t sampler_pick(const sampler *s, uint64_t bits);

/* The sample of a member below order.length. Without a list, they rise. */
int64_t sampler_sample(const sampler *s, int64_t member);

/* All that can be drawn: for each member below order.length its sample, or -1 if it never is. */
int64_t sampler_member(const sampler *s, int64_t member);

#endif
