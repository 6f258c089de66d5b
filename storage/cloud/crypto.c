#include "storage/cloud/crypto.h"

#include <string.h>

#include "base/error.h"
#include "base/system/late_library.h"

#ifdef HAVE_CRYPTO

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <pthread.h>

/* clang-format off */
#define CALLS(X)                                                                                   \
    X(EVP_sha256) X(EVP_Digest) X(HMAC) X(EVP_EncodeBlock) X(BIO_new_mem_buf) X(BIO_free)          \
    X(PEM_read_bio_PrivateKey) X(EVP_PKEY_free) X(EVP_MD_CTX_new) X(EVP_MD_CTX_free)               \
    X(EVP_DigestSignInit) X(EVP_DigestSign) X(ERR_clear_error)
/* clang-format on */

#define ADVICE "signing a request needs OpenSSL's libcrypto.so.3; install libssl3"
#define MEMBER(name) __typeof__(name) *(name);
#define FIND(name) is_loaded = is_loaded && library_find(library, #name, (void *)&openssl.name);

static struct {
    CALLS(MEMBER)
} openssl;
static void *_Atomic library;
static bool is_loaded = true;

static void find_calls(void)
{
    CALLS(FIND)
}

static stoker_status load(stoker_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    stoker_status status = library_load("libcrypto.so.3", ADVICE, &library, err);
    if (status == STOKER_ERROR_UNSUPPORTED &&
        library_load("libcrypto.so.1.1", ADVICE, &library, NULL) == STOKER_OK)
        status = STOKER_OK;
    TRY(status);
    pthread_once(&once, find_calls);
    return is_loaded ? STOKER_OK : FAIL(err, STOKER_ERROR_UNSUPPORTED, ADVICE);
}

stoker_status sha256(span data, digest *out, stoker_error *err)
{
    TRY(load(err));
    return openssl.EVP_Digest(data.data, data.size, out->bytes, NULL, openssl.EVP_sha256(), NULL)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

stoker_status hmac_sha256(span key, span data, digest *out, stoker_error *err)
{
    digest made;
    TRY(load(err));
    if (!openssl.HMAC(openssl.EVP_sha256(), key.data, (int)key.size, data.data, data.size,
                      made.bytes, NULL))
        return FAIL_MEMORY(err);
    *out = made;
    return STOKER_OK;
}

stoker_status jwt_append(buffer *out, span data, stoker_error *err)
{
    TRY(load(err));
    if (!buffer_reserve(out, out->size + 2 * data.size + 8))
        return FAIL_MEMORY(err);
    if (out->size > 0)
        out->data[out->size++] = '.';
    uint8_t *at = out->data + out->size;
    openssl.EVP_EncodeBlock(at, data.data, (int)data.size);
    for (; *at && *at != '='; at++, out->size++)
        *at = *at == '+' ? '-' : *at == '/' ? '_' : *at;
    *at = '\0';
    return STOKER_OK;
}

stoker_status jwt_sign(buffer *out, const char *key, stoker_error *err)
{
    TRY(load(err));
    uint8_t signature[1024];
    size_t size = sizeof signature;
    char no_passphrase[] = ""; /* or OpenSSL would ask for one on the terminal */
    BIO *text = openssl.BIO_new_mem_buf(key, -1);
    EVP_PKEY *parsed =
        text ? openssl.PEM_read_bio_PrivateKey(text, NULL, NULL, no_passphrase) : NULL;
    EVP_MD_CTX *signer = openssl.EVP_MD_CTX_new();
    bool is_signed =
        parsed && signer &&
        openssl.EVP_DigestSignInit(signer, NULL, openssl.EVP_sha256(), NULL, parsed) == 1 &&
        openssl.EVP_DigestSign(signer, signature, &size, out->data, out->size) == 1;
    openssl.EVP_MD_CTX_free(signer);
    openssl.EVP_PKEY_free(parsed);
    openssl.BIO_free(text);
    openssl.ERR_clear_error();
    if (!is_signed)
        return FAIL(err, STOKER_ERROR_CONFIG, "its private_key is damaged; make a new key file");
    return jwt_append(out, (span){signature, size}, err);
}

#else

static stoker_status refuse(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                "this build cannot sign requests; install libssl-dev and build it again");
}

stoker_status sha256(span data, digest *out, stoker_error *err)
{
    (void)data, (void)out;
    return refuse(err);
}

stoker_status hmac_sha256(span key, span data, digest *out, stoker_error *err)
{
    (void)key, (void)data, (void)out;
    return refuse(err);
}

stoker_status jwt_append(buffer *out, span data, stoker_error *err)
{
    (void)out, (void)data;
    return refuse(err);
}

stoker_status jwt_sign(buffer *out, const char *key, stoker_error *err)
{
    (void)out, (void)key;
    return refuse(err);
}

#endif
