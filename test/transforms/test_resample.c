/* Each set of kernels on the same random resizes. RESAMPLE_ROUNDS makes the comparison longer. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#ifdef __x86_64__
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include "base/random.h"
#include "base/sizes.h"
#include "test/support/images.h"
#include "transforms/image/resize/resample.h"

enum { GUARD = 128, JUNK = 0xa5, KEPT_ROUNDS = 500 };

typedef struct job {
    axis_map x, y;
    int channels;
    pixel_format format;
} job;

static int64_t random_length(rng *random, int64_t most)
{
    return 1 +
           (int64_t)rng_below(random, (uint64_t)(rng_below(random, 5) ? most : min_i64(most, 5)));
}

static axis_map random_axis(rng *random, int64_t longest)
{
    axis_map map = {.offset = (int64_t)rng_below(random, 3)};
    map.length = random_length(random, longest);
    map.scaled = rng_below(random, 8) ? random_length(random, longest / 2) : map.length;
    map.start = rng_below(random, 3) ? 0 : random_length(random, map.scaled) - 1;
    map.size = map.scaled - map.start;
    map.size = rng_below(random, 3) ? map.size : random_length(random, map.size);
    map.flipped = rng_below(random, 2);
    map.filter = rng_below(random, 2) ? BILINEAR : (interpolation)rng_below(random, LANCZOS + 1);
    return map;
}

static job random_job(uint64_t seed)
{
    static const stoker_dtype dtypes[] = {STOKER_UINT8, STOKER_FLOAT32, STOKER_FLOAT16,
                                          STOKER_BFLOAT16};
    /* The last makes float16 subnormal. */
    static const float scale[] = {0.0171F, -3.3F, 3e-7F}, bias[] = {-2.1F, 0.4F, 0};
    rng random = {seed};
    job j = {.channels = rng_below(&random, 4) ? RGB : 1};
    j.x = random_axis(&random, 300);
    j.y = random_axis(&random, 36);
    if (seed % 100 == 0) /* large and aligned enough to be written around the cache */
        j.x.start = j.y.start = 0, j.x.scaled = j.x.size = j.y.scaled = j.y.size = 224;
    stoker_dtype dtype = dtypes[(seed + seed / 100) % COUNT_OF(dtypes)];
    j.format = pixel_format_make(dtype, rng_below(&random, 2), j.channels, scale, bias);
    j.format.may_bypass_cache = true;
    return j;
}

/* Covers some bytes after the output too. `junk` is what the resampler finds in its memory. */
static uint64_t digest_of(resampler *r, uint64_t seed, uint8_t junk)
{
    job j = random_job(seed);
    buffer pixels = {0};
    extent size = {j.x.offset + j.x.length, j.y.offset + j.y.length};
    image_input input = image_input_from_picture(noise_picture(&pixels, size, j.channels, seed));
    memset(picture_at(input.pixels, 0, size.height), junk, ROW_SLACK);
    if (r->band.data)
        memset(r->band.data, junk, r->band.capacity);

    int planes = j.format.planar ? j.channels : 1;
    int64_t stride =
        j.x.size * j.channels / planes * (int64_t)stoker_dtype_size(j.format.planes[0].dtype);
    size_t bytes = round_up((size_t)(stride * j.y.size * planes) + GUARD, GUARD);
    uint8_t *out = aligned_alloc(GUARD, bytes);
    require(out != NULL);
    memset(out, JUNK, bytes);
    assert_ok(resample(r, &input, j.x, j.y,
                       (resample_target){out, stride, stride * j.y.size, &j.format}, &err));
    uint64_t digest = XXH3_64bits(out, bytes);
    free(out);
    buffer_free(&pixels);
    return digest;
}

static void free_resampler(resampler *r)
{
    buffer_free(&r->across.memory);
    buffer_free(&r->across.plan);
    buffer_free(&r->down.memory);
    buffer_free(&r->band);
}

static void compare_with_plain(const image_kernels *kernels)
{
    const char *setting = getenv("RESAMPLE_ROUNDS");
    uint64_t rounds = setting ? strtoull(setting, NULL, 10) : KEPT_ROUNDS;
    resampler plain = {&plain_kernels}, fast = {kernels};
    for (uint64_t seed = 0; seed < rounds; seed++)
        if (digest_of(&plain, seed, 0) != digest_of(&fast, seed, UINT8_MAX))
            test_abort(__FILE__, __LINE__, "%s differs at seed %d", kernels->name, (int)seed);
    free_resampler(&plain);
    free_resampler(&fast);
}

START_TEST(the_x86_kernels_give_the_plain_ones_bytes)
{
    compare_with_plain(avx2_kernels());
    if (avx512_kernels())
        compare_with_plain(avx512_kernels());
}
END_TEST

#ifdef __x86_64__
/* A virtual machine takes longer over CPUID than over a small PNG, and kernels are chosen for each.
 * Where the processor can forbid the instruction, it is a crash here. */
START_TEST(the_x86_kernels_ask_the_processor_only_once)
{
    const image_kernels *first = avx2_kernels();
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    const image_kernels *second = avx2_kernels();
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    ck_assert_ptr_eq(first, second);
}
END_TEST
#endif

#ifdef __aarch64__
START_TEST(neon_is_chosen_and_gives_the_plain_kernels_bytes)
{
    unsetenv("STOKER_SIMD");
    ck_assert_str_eq(best_kernels()->name, "NEON");
    compare_with_plain(best_kernels());
}
END_TEST
#endif

/* So they are the same on every processor, and in every release. */
START_TEST(the_plain_kernels_give_the_recorded_bytes)
{
    resampler plain = {&plain_kernels};
    uint64_t all = 0;
    for (uint64_t seed = 0; seed < KEPT_ROUNDS; seed++)
        all = derive_seed(all, digest_of(&plain, seed, JUNK));
    ck_assert_uint_eq(all, 10027845600755630964U);
    free_resampler(&plain);
}
END_TEST

void add_tests(TCase *tests)
{
    if (avx2_kernels())
        tcase_add_test(tests, the_x86_kernels_give_the_plain_ones_bytes);
#ifdef __x86_64__
    tcase_add_test(tests, the_x86_kernels_ask_the_processor_only_once);
#endif
#ifdef __aarch64__
    tcase_add_test(tests, neon_is_chosen_and_gives_the_plain_kernels_bytes);
#endif
    tcase_add_test(tests, the_plain_kernels_give_the_recorded_bytes);
}
