#include "transforms/image/ops/adjust.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"

enum { LEVELS = 256 };

typedef struct level_table {
    uint8_t to[LEVELS];
} level_table;

typedef struct histogram {
    uint32_t counts[LEVELS];
} histogram;

static int64_t pixel_count(picture p)
{
    return p.width * p.height;
}

static int64_t level_count(picture p)
{
    return pixel_count(p) * p.channels;
}

/* ---- The same change to every level ---------------------------------------------------------- */

static stoker_status recode(workpiece *work, recoding how, stoker_error *err)
{
    picture p;
    TRY(view_pixels(&work->view, &p, err));
    work->paint->recode(p.data, level_count(p), how);
    return STOKER_OK;
}

stoker_status posterize(workpiece *work, double amount, stoker_error *err)
{
    return recode(work, (recoding){.cleared_bits = (uint8_t)(0xff >> (int)amount)}, err);
}

stoker_status solarize(workpiece *work, double amount, stoker_error *err)
{
    if (amount > 255)
        return STOKER_OK;
    return recode(work, (recoding){.threshold = (uint8_t)ceil(amount), .flipped_bits = 0xff}, err);
}

stoker_status solarize_add(workpiece *work, double amount, stoker_error *err)
{
    return recode(work, (recoding){.threshold = 128, .added = (uint8_t)amount}, err);
}

stoker_status invert(workpiece *work, double amount, stoker_error *err)
{
    (void)amount;
    return solarize(work, 0, err);
}

/* ---- By each channel's histogram ------------------------------------------------------------- */

/* Leaves `table` alone, which changes nothing, where there is nothing to spread. */
typedef void histogram_rule(const histogram *h, int lowest, int highest, level_table *table);

static void count_levels(picture p, histogram *of_channel)
{
    const uint8_t *end = p.data + level_count(p);
    for (const uint8_t *at = p.data; at < end; at += p.channels) {
        of_channel[0].counts[at[0]]++;
        if (p.channels == RGB) {
            of_channel[1].counts[at[1]]++;
            of_channel[2].counts[at[2]]++;
        }
    }
}

/* With one channel, the pixels go three at a time as well, and the tables are equal. */
static void map_levels(picture p, const level_table tables[RGB])
{
    uint8_t *at = p.data, *end = at + level_count(p);
    for (; end - at >= RGB; at += RGB) {
#pragma GCC unroll 3
        for (int c = 0; c < RGB; c++)
            at[c] = tables[c].to[at[c]];
    }
    for (; at < end; at++)
        *at = tables[0].to[*at];
}

static level_table table_for(const histogram *h, histogram_rule *rule)
{
    level_table table;
    for (int level = 0; level < LEVELS; level++)
        table.to[level] = (uint8_t)level;
    int lowest = 0, highest = LEVELS - 1;
    while (lowest < highest && !h->counts[lowest])
        lowest++;
    while (lowest < highest && !h->counts[highest])
        highest--;
    if (lowest < highest)
        rule(h, lowest, highest, &table);
    return table;
}

static stoker_status apply_by_histogram(workpiece *work, histogram_rule *rule, stoker_error *err)
{
    picture p;
    TRY(view_pixels(&work->view, &p, err));
    histogram histograms[RGB] = {0};
    count_levels(p, histograms);
    level_table tables[RGB];
    for (int c = 0; c < RGB; c++)
        tables[c] = table_for(&histograms[p.channels == RGB ? c : 0], rule);
    map_levels(p, tables);
    return STOKER_OK;
}

static void stretch(const histogram *h, int lowest, int highest, level_table *table)
{
    (void)h;
    double scale = 255.0 / (highest - lowest);
    for (int level = lowest; level <= highest; level++)
        table->to[level] = (uint8_t)clamp_i64((int64_t)(level * scale - lowest * scale), 0, 255);
}

/* Gives each new level an equal share of the pixels below the highest. */
static void flatten(const histogram *h, int lowest, int highest, level_table *table)
{
    uint32_t darker = 0;
    for (int level = lowest; level < highest; level++)
        darker += h->counts[level];
    uint32_t share = darker / 255, passed = share / 2;
    for (int level = lowest; share && level <= highest; level++) {
        table->to[level] = (uint8_t)min_i64(passed / share, 255);
        passed += h->counts[level];
    }
}

stoker_status autocontrast(workpiece *work, double amount, stoker_error *err)
{
    (void)amount;
    return apply_by_histogram(work, stretch, err);
}

stoker_status equalize(workpiece *work, double amount, stoker_error *err)
{
    (void)amount;
    return apply_by_histogram(work, flatten, err);
}

/* ---- Toward or away from a plainer image ----------------------------------------------------- */

static int mean_grey(const workpiece *work, picture p)
{
    enum { BLOCK = 1024 };
    int64_t count = pixel_count(p), total = 0;
    for (int64_t at = 0; at < count; at += BLOCK) {
        uint8_t greys[BLOCK] = {0};
        int64_t length = min_i64(BLOCK, count - at);
        if (p.channels == RGB)
            work->paint->to_grey(p.data + at * RGB, length, greys);
        else
            memcpy(greys, p.data + at, (size_t)length);
        uint32_t sum = 0;
        for (int i = 0; i < BLOCK; i++)
            sum += greys[i];
        total += sum;
    }
    return (int)lround((double)total / (double)count);
}

static stoker_status scale_levels(workpiece *work, bool about_mean, double factor,
                                  stoker_error *err)
{
    picture p;
    TRY(view_pixels(&work->view, &p, err));
    work->paint->scale(p.data, level_count(p), about_mean ? mean_grey(work, p) : 0, (float)factor);
    return STOKER_OK;
}

stoker_status adjust_brightness(workpiece *work, double amount, stoker_error *err)
{
    return scale_levels(work, false, amount, err);
}

stoker_status adjust_contrast(workpiece *work, double amount, stoker_error *err)
{
    return scale_levels(work, true, amount, err);
}

static bool has_colours(const workpiece *work)
{
    return work->view.input.channels == RGB;
}

stoker_status adjust_saturation(workpiece *work, double amount, stoker_error *err)
{
    if (!has_colours(work))
        return STOKER_OK;
    picture p;
    TRY(view_pixels(&work->view, &p, err));
    work->paint->saturate(p.data, pixel_count(p), (float)amount);
    return STOKER_OK;
}

stoker_status adjust_hue(workpiece *work, double amount, stoker_error *err)
{
    if (!has_colours(work))
        return STOKER_OK;
    picture p;
    TRY(view_pixels(&work->view, &p, err));
    int32_t turn = (int32_t)lround((amount - floor(amount)) * FULL_TURN);
    work->paint->turn_hue(p.data, pixel_count(p), turn);
    return STOKER_OK;
}

stoker_status permute_channels(workpiece *work, int order, stoker_error *err)
{
    static const uint8_t orders[CHANNEL_ORDERS][RGB] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                                        {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    if (order == 0 || !has_colours(work))
        return STOKER_OK;
    picture p;
    TRY(view_pixels(&work->view, &p, err));
    work->paint->permute(p.data, pixel_count(p), orders[order]);
    return STOKER_OK;
}

/* The pixels on the border stay. */
stoker_status adjust_sharpness(workpiece *work, double amount, stoker_error *err)
{
    extent size = view_size(&work->view);
    if (size.width < 3 || size.height < 3)
        return STOKER_OK;
    picture from, to;
    TRY(pixels_and_canvas(work, size, &from, &to, err));
    picture_copy(to, from);
    for (int64_t y = 1; y < size.height - 1; y++)
        work->paint->sharpen(picture_at(from, 1, y), from.stride, from.channels,
                             (size.width - 2) * from.channels, (float)amount, picture_at(to, 1, y));
    view_go_on_from(&work->view, to);
    return STOKER_OK;
}

stoker_status make_grey(workpiece *work, int channels, stoker_error *err)
{
    if (channels == work->view.input.channels)
        return adjust_saturation(work, 0, err);
    picture from, to;
    TRY(view_pixels(&work->view, &from, err));
    TRY(view_new_canvas(&work->view, view_size(&work->view), channels, &to, err));
    if (channels == 1)
        work->paint->to_grey(from.data, pixel_count(from), to.data);
    else
        for (int64_t i = 0; i < pixel_count(from); i++)
            memset(to.data + i * RGB, from.data[i], RGB);
    view_go_on_from(&work->view, to);
    return STOKER_OK;
}
