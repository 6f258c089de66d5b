/* Writing JSON text: a saved state, or part of a config for users' code. */
#ifndef STOKER_BASE_CONFIG_VALUE_JSON_H
#define STOKER_BASE_CONFIG_VALUE_JSON_H

#include "base/config/json_memory.h"
#include "base/config/value.h"

/* 64-bit numbers are kept as texts, which JSON tools that use doubles leave whole. The first gives
 * NULL when memory runs out. */
json_t *json_hex(uint64_t number);
bool json_is_hex(const json_t *json, uint64_t number);

/* Appends the text and a terminator; "{}" if `v` is NULL. */
stoker_status value_write_json(const value *v, buffer *out, stoker_error *err);

#endif
