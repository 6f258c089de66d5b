#include "loader/feed/checkpoint_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT "{sIsIsIss}"

json_t *checkpoint_save(const checkpoint *point)
{
    char position[2 * STOKER_POSITION_MAX + 1] = "";
    for (size_t i = 0; i < point->position_size; i++)
        snprintf(position + 2 * i, 3, "%02x", point->position[i]);
    return json_pack(FORMAT, "checkpoint", (json_int_t)point->count, "pass",
                     (json_int_t)point->pass, "pass_start", (json_int_t)point->pass_start,
                     "position", position);
}

bool checkpoint_load(checkpoint *point, json_t *saved)
{
    json_int_t count, pass, pass_start;
    const char *hex;
    if (json_unpack(saved, FORMAT, "checkpoint", &count, "pass", &pass, "pass_start", &pass_start,
                    "position", &hex) != 0)
        return false;
    size_t digits = strlen(hex);
    if (digits % 2 || digits / 2 > STOKER_POSITION_MAX || hex[strspn(hex, "0123456789abcdef")])
        return false;
    *point = (checkpoint){count, pass, pass_start, digits / 2};
    for (size_t i = 0; i < digits; i += 2)
        point->position[i / 2] = (uint8_t)strtol((char[]){hex[i], hex[i + 1], 0}, NULL, 16);
    return pass >= 0 && pass < MAX_LANE_COUNT && pass_start >= 0 && pass_start <= count;
}
