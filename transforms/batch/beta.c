#include "transforms/batch/beta.h"

#include <math.h>

static double log_uniform(rng *r)
{
    return log(1 - rng_unit(r));
}

static double normal(rng *r)
{
    double radius = sqrt(-2 * log_uniform(r));
    return radius * cos(2 * M_PI * rng_unit(r));
}

/* By Marsaglia and Tsang's method, at alpha + 1 and scaled down. As a logarithm, since for a small
 * alpha the value itself underflows. */
static double log_gamma_draw(rng *r, double alpha)
{
    double d = alpha + 2.0 / 3;
    for (;;) {
        double x = normal(r), root = 1 + x / sqrt(9 * d), v = root * root * root;
        if (v > 0 && log_uniform(r) < x * x / 2 + d - d * v + d * log(v))
            return log(d * v) + log_uniform(r) / alpha;
    }
}

double rng_symmetric_beta(rng *r, double alpha)
{
    double first = log_gamma_draw(r, alpha);
    return 1 / (1 + exp(log_gamma_draw(r, alpha) - first));
}

void rng_symmetric_dirichlet(rng *r, double alpha, int64_t count, double *weights)
{
    double largest = -INFINITY, total = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, weights[i] = log_gamma_draw(r, alpha));
    for (int64_t i = 0; i < count; i++)
        total += weights[i] = exp(weights[i] - largest);
    for (int64_t i = 0; i < count; i++)
        weights[i] /= total;
}
