#include "base/text/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool base64_encode(span bytes, buffer *out)
{
    uint8_t *at = buffer_extend(out, (bytes.size + 2) / 3 * 4);
    for (size_t i = 0; at && i < bytes.size; i += 3) {
        size_t count = bytes.size - i < 3 ? bytes.size - i : 3;
        uint32_t bits = 0;
        for (size_t j = 0; j < count; j++)
            bits |= (uint32_t)bytes.data[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            *at++ = j <= count ? (uint8_t)digits[bits >> (18 - 6 * j) & 63] : '=';
    }
    return at != NULL;
}

stoker_status base64_decode(span text, buffer *out)
{
    if (!buffer_reserve(out, out->size + text.size))
        return STOKER_ERROR_MEMORY;
    while (text.size > 0 && text.data[text.size - 1] == '=')
        text.size--;
    uint8_t values[256] = {0}; /* one more than each digit's */
    for (uint8_t i = 0; digits[i]; i++)
        values[(uint8_t)digits[i]] = i + 1;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!values[text.data[i]])
            return STOKER_ERROR_DATA;
        bits = bits << 6 | (values[text.data[i]] - 1U);
        if (i % 4 > 0)
            out->data[out->size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return STOKER_OK;
}
