/* The Beta and Dirichlet distributions, from which mixing draws its weights. */
#ifndef STOKER_TRANSFORMS_BATCH_BETA_H
#define STOKER_TRANSFORMS_BATCH_BETA_H

#include "base/random.h"

/* From Beta(alpha, alpha), for a positive alpha. */
double rng_symmetric_beta(rng *r, double alpha);

/* Writes `count` weights that add up to 1, from the Dirichlet distribution with one such alpha. */
void rng_symmetric_dirichlet(rng *r, double alpha, int64_t count, double *weights);

#endif
