/* Other formats are compared with soundfile in test/oracle/test_audio.py. */
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/support.h"
#include "transforms/pipeline.h"

static const stoker_field encoded = {.name = "sound", .kind = STOKER_KIND_ENCODED_AUDIO};
static pipeline *steps;

static stoker_status open_steps(const char *yaml)
{
    value *config = parse_yaml(yaml);
    pipeline_free(steps);
    step_list items;
    assert_ok(step_list_read(config, &items, &err));
    stoker_status status = pipeline_new(&steps, &encoded, items, (pipeline_options){0}, &err);
    value_free(config);
    return status;
}

START_TEST(wrong_steps_are_refused)
{
    assert_fails(open_steps("[resampel]"), STOKER_ERROR_CONFIG, "did you mean 'resample'");
    assert_fails(open_steps("[resample]"), STOKER_ERROR_CONFIG, "'rate' is missing");
    assert_fails(open_steps("[fixed_length]"), STOKER_ERROR_CONFIG, "either");
    assert_fails(open_steps("[fixed_length: {frames: 1, seconds: 1}]"), STOKER_ERROR_CONFIG,
                 "either");
    assert_fails(open_steps("[resample: 1e6, fixed_length: {seconds: 1000}]"), STOKER_ERROR_CONFIG,
                 "limit");
}
END_TEST

#ifdef HAVE_SNDFILE

enum { MAX_SAMPLES = 20000 };

/* A WAV file of float32. */
static struct {
    char riff[4];
    uint32_t riff_size;
    char wave_fmt[8];
    uint32_t fmt_size;
    uint16_t format, channels;
    uint32_t rate, bytes_a_second;
    uint16_t frame_size, bits;
    char data[4];
    uint32_t data_size;
    float samples[MAX_SAMPLES];
} wav = {
    {'R', 'I', 'F', 'F'},        0, {'W', 'A', 'V', 'E', 'f', 'm', 't', ' '}, 16, 3, .bits = 32,
    .data = {'d', 'a', 't', 'a'}};
static size_t wav_size;

static float result[MAX_SAMPLES];
static int64_t result_shape[2];

/* Each sample holds its own number, from 1. */
static void make_wav(int rate, int channels, int frames)
{
    wav.channels = channels;
    wav.rate = rate;
    wav.frame_size = 4 * channels;
    wav.bytes_a_second = rate * wav.frame_size;
    wav.data_size = frames * wav.frame_size;
    wav.riff_size = 36 + wav.data_size;
    wav_size = 8 + wav.riff_size;
    for (int i = 0; i < frames * channels; i++)
        wav.samples[i] = (float)i + 1;
}

static stoker_status run(uint64_t seed)
{
    buffer store = {0};
    cell output;
    cell_init(&output, pipeline_output(steps), &store);
    output.data = output.store ? NULL : result;
    stoker_status status =
        pipeline_run(steps, &(cell){.data = &wav, .bytes = wav_size}, seed, &output, &err);
    if (status == STOKER_OK)
        memmove(result, output.data, output.bytes);
    memcpy(result_shape, output.shape, sizeof result_shape);
    buffer_free(&store);
    return status;
}

static void check_result(const float *expected, int count)
{
    for (int i = 0; i < count; i++)
        ck_assert_float_eq(result[i], expected[i]);
}

START_TEST(the_shape_is_fixed_where_the_steps_fix_it)
{
    static const char *const cases[][2] = {
        {"[]", "[*, *]"},
        {"[mono]", "[*]"},
        {"[fixed_length: 5]", "[5, *]"},
        {"[mono, fixed_length: {seconds: 1}]", "[*]"},
        {"[mono, fixed_length: 5, resample: 8000]", "[*]"},
        {"[mono, resample: 8000, fixed_length: {seconds: 0.5}]", "[4000]"},
        {"[resample: 300, fixed_length: 10, resample: 200, mono]", "[7]"},
    };
    make_wav(1000, 2, 100);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(open_steps(cases[i][0]));
        const stoker_field *field = pipeline_output(steps);
        short_text shape = format_shape(field->shape, field->ndim);
        ck_assert_str_eq(shape.text, cases[i][1]);
        ck_assert(field->dtype == STOKER_FLOAT32 && field->kind == STOKER_KIND_AUDIO);
        assert_ok(run(0));
    }
}
END_TEST

START_TEST(channels_are_mixed_cropped_and_padded)
{
    make_wav(8000, 2, 4);
    assert_ok(open_steps("[mono, fixed_length: 6]"));
    assert_ok(run(0));
    check_result((float[]){1.5F, 3.5F, 5.5F, 7.5F, 0, 0}, 6);
    assert_ok(open_steps("[fixed_length: {frames: 2, crop: center}]"));
    assert_ok(run(0));
    check_result((float[]){3, 4, 5, 6}, 4);

    make_wav(8000, 1, 0);
    assert_ok(open_steps("[resample: 16000, fixed_length: {frames: 2, crop: random}]"));
    assert_ok(run(0));
    check_result((float[]){0, 0}, 2);
}
END_TEST

START_TEST(a_random_crop_is_uniform_and_follows_the_seed)
{
    make_wav(8000, 1, 5);
    assert_ok(open_steps("[fixed_length: {frames: 2, crop: random}]"));
    int counts[4] = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        assert_ok(run(seed));
        float first = result[0];
        assert_ok(run(seed));
        require(result[0] == first && result[1] == first + 1);
        counts[(int)first - 1]++;
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        ck_assert(counts[i] > 200 && counts[i] < 300);
}
END_TEST

/* Resamples a sine and a cosine to 16 kHz, and gives the worst error against `gain` times those. */
static double tone_error(int rate, double hertz, double gain)
{
    int frames = rate / 10 + 1;
    make_wav(rate, 2, frames);
    for (int i = 0; i < 2 * frames; i++)
        wav.samples[i] = (float)sin(2 * M_PI * hertz * (i >> 1) / rate + (i & 1) * M_PI_2);
    assert_ok(run(0));
    ck_assert_int_eq(result_shape[0], (int64_t)ceil(frames * 16000.0 / rate));
    double worst = 0;
    for (int i = 100; i < 2 * result_shape[0] - 100; i++) {
        double tone = sin(2 * M_PI * hertz * (i >> 1) / 16000 + (i & 1) * M_PI_2);
        worst = fmax(worst, fabs(result[i] - gain * tone));
    }
    return worst;
}

START_TEST(resampling_keeps_low_tones_and_removes_those_that_would_alias)
{
    /* More rates than there are kept filters. */
    static const int rates[] = {8000,  11025, 12000, 15999, 16000, 22050,
                                24000, 32000, 44100, 48000, 96000, 8000};
    assert_ok(open_steps("[resample: 16000]"));
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        ck_assert_double_lt(tone_error(rates[i], 440, 1), 0.002);
        if (rates[i] >= 32000)
            ck_assert_double_lt(tone_error(rates[i], 14000, 0), 0.002);
    }
}
END_TEST

START_TEST(a_file_cut_anywhere_is_an_error)
{
    assert_ok(open_steps("[]"));
    make_wav(8000, 2, 10);
    while (wav_size-- > 8)
        assert_fails(run(0), STOKER_ERROR_DATA, "truncated");
    wav_size = 0;
    assert_fails(run(0), STOKER_ERROR_DATA, "empty");
}
END_TEST

START_TEST(a_file_written_to_a_pipe_is_not_truncated)
{
    assert_ok(open_steps("[]"));
    make_wav(8000, 2, 10);
    wav.riff_size = wav.data_size = UINT32_MAX;
    assert_ok(run(0));
    ck_assert(result_shape[0] == 10 && result_shape[1] == 2);
}
END_TEST

START_TEST(sizes_and_rates_have_limits)
{
    assert_ok(open_steps("[resample: 1e6]"));
    make_wav(1, 1, 1000);
    assert_fails(run(0), STOKER_ERROR_DATA, "limit of 2.0 GiB");
    make_wav(2000000, 1, 10);
    assert_fails(run(0), STOKER_ERROR_DATA, "2000000 Hz");
}
END_TEST

#else

START_TEST(the_missing_library_is_named)
{
    assert_fails(open_steps("[mono]"), STOKER_ERROR_UNSUPPORTED, "libsndfile");
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    tcase_add_test(tests, wrong_steps_are_refused);
#ifdef HAVE_SNDFILE
    tcase_add_test(tests, the_shape_is_fixed_where_the_steps_fix_it);
    tcase_add_test(tests, channels_are_mixed_cropped_and_padded);
    tcase_add_test(tests, a_random_crop_is_uniform_and_follows_the_seed);
    tcase_add_test(tests, resampling_keeps_low_tones_and_removes_those_that_would_alias);
    tcase_add_test(tests, a_file_cut_anywhere_is_an_error);
    tcase_add_test(tests, a_file_written_to_a_pipe_is_not_truncated);
    tcase_add_test(tests, sizes_and_rates_have_limits);
#else
    tcase_add_test(tests, the_missing_library_is_named);
#endif
}
