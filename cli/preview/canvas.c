#include "cli/preview/canvas.h"

#include <math.h>
#include <string.h>

enum { RGB = 3, LETTER_WIDTH = 5, LETTER_HEIGHT = 7, MOST_LETTERS = 24 };

/* Each shape is its rows from the top, with the left pixel in the highest bit. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 -_.,/()'";
static const uint8_t shapes[][LETTER_HEIGHT] = {
    {14, 17, 17, 31, 17, 17, 17}, {30, 17, 17, 30, 17, 17, 30}, {15, 16, 16, 16, 16, 16, 15},
    {30, 17, 17, 17, 17, 17, 30}, {31, 16, 16, 30, 16, 16, 31}, {31, 16, 16, 30, 16, 16, 16},
    {15, 16, 16, 19, 17, 17, 14}, {17, 17, 17, 31, 17, 17, 17}, {14, 4, 4, 4, 4, 4, 14},
    {1, 1, 1, 1, 1, 17, 14},      {17, 18, 20, 24, 20, 18, 17}, {16, 16, 16, 16, 16, 16, 31},
    {17, 27, 21, 17, 17, 17, 17}, {17, 25, 21, 19, 17, 17, 17}, {14, 17, 17, 17, 17, 17, 14},
    {30, 17, 17, 30, 16, 16, 16}, {14, 17, 17, 17, 21, 18, 13}, {30, 17, 17, 30, 18, 17, 17},
    {15, 16, 16, 14, 1, 1, 30},   {31, 4, 4, 4, 4, 4, 4},       {17, 17, 17, 17, 17, 17, 14},
    {17, 17, 17, 17, 10, 10, 4},  {17, 17, 17, 17, 21, 27, 17}, {17, 17, 10, 4, 10, 17, 17},
    {17, 17, 10, 4, 4, 4, 4},     {31, 1, 2, 4, 8, 16, 31},     {14, 17, 19, 21, 25, 17, 14},
    {4, 12, 20, 4, 4, 4, 31},     {14, 17, 1, 6, 8, 16, 31},    {30, 1, 1, 14, 1, 1, 30},
    {17, 17, 17, 31, 1, 1, 1},    {31, 16, 30, 1, 1, 17, 14},   {14, 16, 16, 30, 17, 17, 14},
    {31, 1, 2, 2, 4, 4, 4},       {14, 17, 17, 14, 17, 17, 14}, {14, 17, 17, 15, 1, 1, 14},
    {0, 0, 0, 0, 0, 0, 0},        {0, 0, 0, 14, 0, 0, 0},       {0, 0, 0, 0, 0, 0, 31},
    {0, 0, 0, 0, 0, 0, 4},        {0, 0, 0, 0, 0, 4, 8},        {1, 2, 2, 4, 8, 8, 16},
    {2, 4, 8, 8, 8, 4, 2},        {8, 4, 2, 2, 2, 4, 8},        {4, 4, 0, 0, 0, 0, 0},
};

/* Hues go round by the golden ratio. */
colour colour_for(int64_t number)
{
    double hue = (double)((uint64_t)number * 0x9e3779b97f4a7c15 >> 32) / 0x1p32;
    colour ink;
    for (int i = 0; i < RGB; i++)
        ink.levels[i] = (uint8_t)fmin(175 + 125 * cos(2 * M_PI * (hue - i / 3.0)), 255);
    return ink;
}

static uint8_t *pixel_at(const canvas *c, int64_t x, int64_t y)
{
    return x >= 0 && y >= 0 && x < c->width && y < c->height ? c->pixels + y * c->stride + x * RGB
                                                             : NULL;
}

void canvas_tint(const canvas *c, int64_t x, int64_t y, colour ink)
{
    uint8_t *pixel = pixel_at(c, x, y);
    for (int i = 0; pixel && i < RGB; i++)
        pixel[i] = (uint8_t)((pixel[i] + ink.levels[i]) / 2);
}

void canvas_fill(const canvas *c, int64_t x, int64_t y, int64_t width, int64_t height, colour ink)
{
    for (int64_t i = 0; i < width * height; i++) {
        uint8_t *pixel = pixel_at(c, x + i % width, y + i / width);
        if (pixel)
            memcpy(pixel, ink.levels, RGB);
    }
}

static const uint8_t *shape_of(char letter)
{
    const char *found =
        strchr(letters, letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
    return found ? shapes[found - letters] : NULL;
}

bool canvas_can_write(const char *text)
{
    while (*text && shape_of(*text))
        text++;
    return !*text;
}

void canvas_write(const canvas *c, int64_t x, int64_t y, const char *text, colour plate)
{
    int64_t count = (int64_t)strnlen(text, MOST_LETTERS);
    int64_t width = count * (LETTER_WIDTH + 1) + 1, height = LETTER_HEIGHT + 2;
    x = x + width > c->width ? c->width - width : x;
    x = x < 0 ? 0 : x;
    y = y < height ? 0 : y - height;
    canvas_fill(c, x, y, width, height, plate);
    for (int64_t i = 0; i < count; i++, x += LETTER_WIDTH + 1) {
        const uint8_t *shape = shape_of(text[i]);
        for (int dot = 0; shape && dot < LETTER_WIDTH * LETTER_HEIGHT; dot++)
            if (shape[dot / LETTER_WIDTH] >> dot % LETTER_WIDTH & 1)
                canvas_fill(c, x + LETTER_WIDTH - dot % LETTER_WIDTH, y + 1 + dot / LETTER_WIDTH, 1,
                            1, (colour){0});
    }
}
