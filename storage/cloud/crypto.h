/* Hashes and signatures, from the system's OpenSSL. It is large, and libcurl mostly brings it
 * anyway, so it is loaded only when something is to be signed. For the network's thread. */
#ifndef STOKER_STORAGE_CLOUD_CRYPTO_H
#define STOKER_STORAGE_CLOUD_CRYPTO_H

#include "base/buffer.h"

typedef struct digest {
    uint8_t bytes[32];
} digest;

stoker_status sha256(span data, digest *out, stoker_error *err);
stoker_status hmac_sha256(span key, span data, digest *out, stoker_error *err); /* may overlap */

/* Appends a dot, unless `out` is empty, and `data` in base64url: one part of a JSON web token. */
stoker_status jwt_append(buffer *out, span data, stoker_error *err);
/* Appends the last part: the RS256 signature of those before, by a private key in PEM. */
stoker_status jwt_sign(buffer *out, const char *key, stoker_error *err);

#endif
