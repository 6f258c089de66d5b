/* Padding that is only noted must give the pixels that drawing it at once would. */
#include <string.h>

#include "base/random.h"
#include "test/support/images.h"
#include "transforms/image/ops/view.h"

static int64_t between(rng *r, int64_t least, int64_t most)
{
    return least + (int64_t)rng_below(r, (uint64_t)(most - least + 1));
}

static void move_at_random(image_view *view, rng *r)
{
    static const uint8_t fills[][RGB] = {{9, 200, 77}, {255, 0, 3}};
    extent size = view_size(view);
    int64_t left = between(r, -size.width, size.width), top = between(r, -30, size.height / 2);
    int64_t kind = between(r, 0, 4), choice = between(r, 0, 3);
    extent other = {between(r, 1, 150), choice == 1 ? size.height : between(r, 1, 60)};
    if (kind < 2)
        assert_ok(view_crop(view, (region){left, top, other.width, other.height}, fills[choice / 3],
                            &err));
    else if (kind < 4)
        assert_ok(view_resize(view, other, (interpolation)choice, &err));
    else
        view_flip(view, choice % 2);
}

static void render(uint64_t seed, bool draws_at_once, buffer *out)
{
    rng r = {seed};
    buffer memory = {0};
    int channels = seed % 3 ? RGB : 1;
    extent size = {between(&r, 1, 70), 23};
    image_input input = image_input_from_picture(noise_picture(&memory, size, channels, seed));
    image_view view;
    view_init(&view);
    view_begin(&view, &input);
    for (int i = 0; i < 5; i++) {
        move_at_random(&view, &r);
        if (draws_at_once)
            assert_ok(view_pixels(&view, &(picture){0}, &err));
    }
    stoker_dtype dtype = seed % 2 ? STOKER_FLOAT32 : STOKER_UINT8;
    pixel_format format =
        pixel_format_make(dtype, seed % 4 < 2, channels, (float[]){2, 3, 4}, (float[]){-1, 0, 1});
    size = view_size(&view);
    size_t bytes = (size_t)(size.width * size.height * channels) * stoker_dtype_size(dtype);
    assert_ok(view_render(&view, &format, buffer_extend(out, bytes), &err));
    view_free(&view);
    buffer_free(&memory);
}

START_TEST(a_noted_border_gives_the_pixels_of_a_drawn_one)
{
    for (uint64_t seed = 0; seed < 1500; seed++) {
        buffer noted = {0}, drawn = {0};
        render(seed, false, &noted);
        render(seed, true, &drawn);
        ck_assert_msg(noted.size == drawn.size && memcmp(noted.data, drawn.data, noted.size) == 0,
                      "seed %d", (int)seed);
        buffer_free(&noted);
        buffer_free(&drawn);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_noted_border_gives_the_pixels_of_a_drawn_one);
}
