/* The values themselves are compared with Whisper's and Kaldi's in test/python/speech. */
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "test/support/support.h"
#include "transforms/audio/features/log_mel.h"

enum { MOST_SAMPLES = 9000, MOST_VALUES = 20000 };

static size_t extract(const mel_kernels *kernels, const mel_options *o, const sound *s, float *out)
{
    mel_extractor x = {kernels};
    assert_ok(mel_extractor_prepare(&x, o, s->rate, &err));
    features f = {out, o->mels, framing_count(o, x.plan->frames, s->frames), o->snip_edges};
    ck_assert_int_le(f.mels * f.frames, MOST_VALUES);
    assert_ok(mel_extractor_run(&x, s, f, &err));
    mel_extractor_free(&x);
    return (size_t)(f.mels * f.frames) * sizeof *out;
}

START_TEST(every_set_gives_the_bits_of_the_plain_one)
{
    static const struct {
        int rate;
        mel_options options;
    } cases[] = {
        {16000, {PRESET_WHISPER, 80}},
        {16000, {PRESET_WHISPER, MAX_MELS / 2}},
        {16000, {PRESET_KALDI, 80, 25, 10, 20, 0, 32768, WINDOW_POVEY, true}},
        {22050, {PRESET_KALDI, 23, 25, 10, 20, -400, 1, WINDOW_HANN, false}},
        {8000, {PRESET_KALDI, 3, 1, 1, 0, 0, 1, WINDOW_HAMMING, false}},
    };
    static float samples[MOST_SAMPLES], plain[MOST_VALUES], other[MOST_VALUES];
    const mel_kernels *sets[] = {avx2_mel_kernels(), avx512_mel_kernels(), best_mel_kernels()};
    rng random = {1};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        samples[i] = i < MOST_SAMPLES / 2 ? (float)rng_unit(&random) - 0.5F : 0;
    for (size_t i = 0; i < 8 * COUNT_OF(cases); i++) {
        const mel_options *o = &cases[i % COUNT_OF(cases)].options;
        sound s = {(int64_t)rng_below(&random, i % 2 ? MOST_SAMPLES : 600),
                   1,
                   cases[i % COUNT_OF(cases)].rate,
                   {(uint8_t *)samples}};
        size_t size = extract(&plain_mel_kernels, o, &s, plain);
        for (size_t k = 0; k < COUNT_OF(sets); k++)
            if (sets[k])
                ck_assert_mem_eq(other, plain, extract(sets[k], o, &s, other) ? size : 0);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_set_gives_the_bits_of_the_plain_one);
}
