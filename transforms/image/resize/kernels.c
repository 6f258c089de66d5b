/* The sets of kernels, and the choice among them. */
#include "transforms/image/resize/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "transforms/image/resize/sets.h"
#include "transforms/image/resize/weights.h"

static void weigh(tap_table *table, axis_map map)
{
    weigh_outputs(table, map);
}

static void nothing_to_finish(void)
{
}

const image_kernels plain_kernels = {
    "plain C", weigh, NULL, plain_resample_across, plain_blend_down, nothing_to_finish};

#ifdef __x86_64__

#include "transforms/image/avx2.h"
#include "transforms/image/avx512.h"

static AVX2 void avx2_weigh(tap_table *table, axis_map map)
{
    weigh_outputs(table, map);
}

static AVX512 void avx512_weigh(tap_table *table, axis_map map)
{
    weigh_outputs(table, map);
}

static void finish_streaming(void)
{
    _mm_sfence();
}

const image_kernels *avx2_kernels(void)
{
    static const image_kernels kernels = {
        "AVX2", avx2_weigh, NULL, avx2_resample_across, avx2_blend_down, finish_streaming};
    return has_avx2() ? &kernels : NULL;
}

const image_kernels *avx512_kernels(void)
{
    static const image_kernels kernels = {"AVX-512",          avx512_weigh,
                                          avx512_plan_across, avx512_resample_across,
                                          avx512_blend_down,  finish_streaming};
    return has_avx512() ? &kernels : NULL;
}

#else

const image_kernels *avx2_kernels(void)
{
    return NULL;
}

const image_kernels *avx512_kernels(void)
{
    return NULL;
}

#endif

const image_kernels *neon_kernels(void)
{
#ifdef __aarch64__
    static const image_kernels kernels = {
        "NEON", weigh, NULL, neon_resample_across, neon_blend_down, nothing_to_finish};
    return &kernels;
#else
    return NULL;
#endif
}

const image_kernels *best_kernels(void)
{
    const char *setting = getenv("STOKER_SIMD");
    if (setting && strcmp(setting, "off") == 0)
        return &plain_kernels;
    const image_kernels *fast = setting && strcmp(setting, "avx2") == 0 ? NULL : avx512_kernels();
    fast = fast ? fast : avx2_kernels();
    fast = fast ? fast : neon_kernels();
    return fast ? fast : &plain_kernels;
}
