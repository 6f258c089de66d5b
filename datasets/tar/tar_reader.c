#include "datasets/tar/tar_reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/text.h"

#define MAX_EXTENSION MIB
#define MAX_PADDING (16 * MIB)
#define MAX_SIZE ((int64_t)1 << 60)

typedef struct tar_header {
    char name[100], mode[8], owner[8], group[8], size[12], time[12], checksum[8], type, link[100];
    char magic[6], version[2], owner_name[32], group_name[32], device[16], prefix[155], unused[12];
} tar_header;

_Static_assert(sizeof(tar_header) == TAR_BLOCK, "a header is one block");

/* What pax headers and GNU's long names say about the member that follows them. */
typedef struct overrides {
    bool name, link, sparse;
    int64_t size; /* or -1 */
} overrides;

static bool parse_digits(span text, int base, int64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit >= base || *out >= MAX_SIZE / base)
            return false;
        *out = *out * base + digit;
    }
    return true;
}

/* Octal, or base 256 after a first byte of 0x80. */
static bool parse_number(const char *field, size_t size, int64_t *out)
{
    const uint8_t *bytes = (const uint8_t *)field;
    if (bytes[0] != 0x80)
        return parse_digits(text_trimmed((span){bytes, strnlen(field, size)}), 8, out);
    *out = 0;
    for (size_t i = 1; i < size; i++) {
        if (*out >= MAX_SIZE >> 8)
            return false;
        *out = *out << 8 | bytes[i];
    }
    return true;
}

/* Some old writers summed signed bytes. */
static bool checksum_is_right(const tar_header *header)
{
    tar_header blanked = *header;
    memset(blanked.checksum, ' ', sizeof blanked.checksum);
    const uint8_t *bytes = (const uint8_t *)&blanked;
    int sum = 0, high_bytes = 0;
    for (size_t i = 0; i < TAR_BLOCK; i++) {
        sum += bytes[i];
        high_bytes += bytes[i] >> 7;
    }
    int64_t stated;
    return parse_number(header->checksum, sizeof header->checksum, &stated) &&
           (stated == sum || stated == sum - 256 * high_bytes);
}

static stoker_status fail_truncated(const tar_reader *r, stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_DATA, "the archive is truncated: it ends at byte %" PRId64,
                r->bytes.offset);
    if (r->member.name[0])
        error_append(err, ", %s member '%s'",
                     r->bytes.offset < r->next_header ? "inside" : "with no end marker after",
                     r->member.name);
    return STOKER_ERROR_DATA;
}

static stoker_status fail_damaged(const tar_reader *r, const char *what, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "the archive is damaged at byte %" PRId64 ": %s",
                r->member.start, what);
}

static stoker_status fail_not_tar(tar_reader *r, span start, stoker_error *err)
{
    /* A command that fails may have printed an error page, and its status says more. */
    TRY(byte_stream_skip(&r->bytes, MIB, err));
    const char *advice = foreign_format_advice(start);
    if (advice)
        return FAIL(err, STOKER_ERROR_DATA, "not a tar archive, but %s", advice);
    return FAIL(err, STOKER_ERROR_DATA, "not a tar archive: %s",
                start.size == 0          ? "it is empty"
                : start.size < TAR_BLOCK ? "it is truncated, or shorter than one header"
                                         : "its first header is damaged, or is none");
}

static stoker_status read_exactly(tar_reader *r, void *data, size_t size, stoker_error *err)
{
    size_t got;
    TRY(byte_stream_read(&r->bytes, data, size, &got, err));
    return got == size ? STOKER_OK : fail_truncated(r, err);
}

static bool is_zeros(const void *data, size_t size)
{
    static const uint8_t zeros[TAR_BLOCK];
    return memcmp(data, zeros, size) == 0;
}

/* Reads the next header into `header`, past any end marker. */
static stoker_status read_header(tar_reader *r, tar_header *header, stoker_error *err)
{
    TRY(byte_stream_skip(&r->bytes, r->next_header - r->bytes.offset, err));
    for (int64_t padding = 0; padding <= MAX_PADDING; padding += TAR_BLOCK) {
        size_t got;
        int64_t at = r->bytes.offset;
        TRY(byte_stream_read(&r->bytes, header, TAR_BLOCK, &got, err));
        bool whole = got == TAR_BLOCK, zeros = is_zeros(header, got);
        if (zeros && whole)
            continue;
        if (zeros && padding > 0)
            return STOKER_END;
        if (whole && checksum_is_right(header))
            return STOKER_OK;
        if (at == 0 && r->next_header == 0)
            return fail_not_tar(r, (span){(uint8_t *)header, got}, err);
        r->member.start = at;
        return whole ? fail_damaged(r, "a header's checksum is wrong", err)
                     : fail_truncated(r, err);
    }
    return fail_damaged(r, "more than 16 MiB of zeros stand where a header should", err);
}

static stoker_status set_name(const tar_reader *r, char *name, span text, stoker_error *err)
{
    if (text.size >= TAR_MAX_NAME)
        return fail_damaged(r, "a name is longer than the limit of 4095 bytes", err);
    memcpy(name, text.data, text.size);
    name[text.size] = '\0';
    return STOKER_OK;
}

/* Takes "<length> <key>=<text>\n" from the start of `rest`. */
static bool take_pax_record(span *rest, span *key, span *text)
{
    const uint8_t *space = memchr(rest->data, ' ', rest->size);
    int64_t length;
    if (!space || !parse_digits((span){rest->data, (size_t)(space - rest->data)}, 10, &length) ||
        length < space - rest->data + 3 || (uint64_t)length > rest->size)
        return false;
    const uint8_t *end = rest->data + length - 1;
    const uint8_t *equals = memchr(space, '=', (size_t)(end - space));
    if (!equals || *end != '\n')
        return false;
    *key = (span){space + 1, (size_t)(equals - space - 1)};
    *text = (span){equals + 1, (size_t)(end - equals - 1)};
    *rest = text_from(*rest, (size_t)length);
    return true;
}

static stoker_status apply_pax(tar_reader *r, span rest, overrides *given, stoker_error *err)
{
    for (span key, text; rest.size > 0 && rest.data[0] != '\0';) {
        if (!take_pax_record(&rest, &key, &text) ||
            (text_equals(key, text_of("size")) && !parse_digits(text, 10, &given->size)))
            return fail_damaged(r, "a pax header is malformed", err);
        given->sparse |= text_starts_with(key, "GNU.sparse.");
        if (text_is_among(key, "path GNU.sparse.name")) {
            given->name = true;
            TRY(set_name(r, r->member.name, text, err));
        } else if (text_equals(key, text_of("linkpath"))) {
            given->link = true;
            TRY(set_name(r, r->member.link, text, err));
        }
    }
    return STOKER_OK;
}

static stoker_status read_extension(tar_reader *r, char type, int64_t size, overrides *given,
                                    stoker_error *err)
{
    if (size > MAX_EXTENSION)
        return fail_damaged(r, "an extended header is larger than the limit of 1 MiB", err);
    if (!buffer_reserve(&r->extension, (size_t)size))
        return FAIL_MEMORY(err);
    TRY(read_exactly(r, r->extension.data, (size_t)size, err));
    span content = {r->extension.data, (size_t)size};
    if (type == 'x' || type == 'X')
        return apply_pax(r, content, given, err);
    content.size = strnlen((const char *)content.data, content.size);
    *(type == 'L' ? &given->name : &given->link) = true;
    return set_name(r, type == 'L' ? r->member.name : r->member.link, content, err);
}

/* An old GNU sparse file's map may run on through more blocks, which its size does not count. */
static stoker_status skip_sparse_map(tar_reader *r, const tar_header *header, stoker_error *err)
{
    enum { MORE_IN_HEADER = 482, MORE_IN_BLOCK = 504 };
    uint8_t block[TAR_BLOCK];
    for (bool more = ((const uint8_t *)header)[MORE_IN_HEADER]; more; more = block[MORE_IN_BLOCK])
        TRY(read_exactly(r, block, sizeof block, err));
    return STOKER_OK;
}

static void describe_member(tar_member *member, const tar_header *header, const overrides *given)
{
    bool prefixed = header->prefix[0] && memcmp(header->magic, "ustar", sizeof header->magic) == 0;
    if (!given->name)
        snprintf(member->name, sizeof member->name, "%.*s%s%.100s",
                 prefixed ? (int)sizeof header->prefix : 0, header->prefix, prefixed ? "/" : "",
                 header->name);
    if (!given->link)
        snprintf(member->link, sizeof member->link, "%.100s", header->link);
    if (header->type == '2' || header->type == 'S' || given->sparse)
        member->type = TAR_SPECIAL;
    else
        member->type = header->type == '1' ? TAR_HARD_LINK : TAR_FILE;
}

static bool is_one_of(char type, const char *types)
{
    return type != '\0' && strchr(types, type);
}

static void expect_data(tar_reader *r, int64_t size)
{
    r->member.offset = r->bytes.offset;
    r->member.size = size;
    r->next_header = r->bytes.offset + divide_up(size, TAR_BLOCK) * TAR_BLOCK;
}

/* Reads one entry of any type, with the headers that extend it. */
static stoker_status read_entry(tar_reader *r, tar_header *header, stoker_error *err)
{
    overrides given = {.size = -1};
    int64_t size;
    r->member.start = r->next_header;
    for (bool extended = false;; extended = true) {
        stoker_status status = read_header(r, header, err);
        if (status != STOKER_OK)
            return status == STOKER_END && extended ? fail_truncated(r, err) : status;
        if (!parse_number(header->size, sizeof header->size, &size))
            return fail_damaged(r, "a member's size is no number", err);
        if (!is_one_of(header->type, "xXLK"))
            break;
        expect_data(r, size);
        TRY(read_extension(r, header->type, size, &given, err));
    }
    describe_member(&r->member, header, &given);
    if (header->type == 'S')
        TRY(skip_sparse_map(r, header, err));
    bool has_data = !is_one_of(header->type, "123456");
    expect_data(r, !has_data ? 0 : given.size >= 0 ? given.size : size);
    return STOKER_OK;
}

stoker_status tar_next(tar_reader *r, stoker_error *err)
{
    for (tar_header header;;) {
        TRY(read_entry(r, &header, err));
        if ((header.type == '\0' || is_one_of(header.type, "0127S")) &&
            !text_ends_with(text_of(r->member.name), "/"))
            return STOKER_OK;
    }
}

stoker_status tar_read_member(tar_reader *r, void *data, stoker_error *err)
{
    return read_exactly(r, data, (size_t)r->member.size, err);
}

void tar_reader_free(tar_reader *r)
{
    byte_stream_free(&r->bytes);
    buffer_free(&r->extension);
}
