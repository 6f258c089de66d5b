#include "transforms/audio/parts/filler.h"

#include "base/sizes.h"
#include "transforms/audio/parts/peek.h"

enum { ID3V1_SIZE = 128, ID3V1_EXTENSION_SIZE = 227 };
/* An APE tag's header and footer are alike. The size in them counts only the footer. */
enum { APE_MARK_SIZE = 32, APE_SIZE_AT = 12, APE_FLAGS_AT = 23 };
enum { APE_HAS_HEADER = 0x80, APE_IS_HEADER = 0x20 };

static size_t skip_if_whole(span file, size_t at, uint64_t size)
{
    return fits(file, at, size) ? at + size : at;
}

size_t skip_id3v2(span file, size_t at)
{
    enum { HEADER_SIZE = 10, HAS_FOOTER = 0x10 };
    if (!has_at(file, at, "ID3") || byte_at(file, at + 3) > 4)
        return at;
    uint64_t size = 0;
    for (size_t i = 6; i < HEADER_SIZE; i++)
        size = size << 7 | (byte_at(file, at + i) & 0x7f);
    size += byte_at(file, at + 5) & HAS_FOOTER ? 2 * HEADER_SIZE : HEADER_SIZE;
    return skip_if_whole(file, at, size);
}

static size_t skip_lyrics(span file, size_t at)
{
    size_t mark = at;
    do {
        mark = find_text(file, mark + 1, "LYRICS");
        if (has_at(file, mark, "LYRICS200") || has_at(file, mark, "LYRICSEND"))
            return mark + strlen("LYRICSEND");
    } while (mark < file.size && !has_at(file, mark, "LYRICSBEGIN"));
    return at;
}

static span without_id3v1(span file)
{
    if (file.size >= ID3V1_SIZE && has_at(file, file.size - ID3V1_SIZE, "TAG"))
        file.size -= ID3V1_SIZE;
    return file;
}

static span without_ape(span file)
{
    if (file.size < APE_MARK_SIZE || !has_at(file, file.size - APE_MARK_SIZE, "APETAGEX"))
        return file;
    size_t footer = file.size - APE_MARK_SIZE;
    uint64_t size = number_at(file, footer + APE_SIZE_AT, 4, LITTLE);
    if (byte_at(file, footer + APE_FLAGS_AT) & APE_HAS_HEADER)
        size += APE_MARK_SIZE;
    if (size <= file.size)
        file.size -= size;
    return file;
}

span without_closing_tags(span file)
{
    return without_ape(without_id3v1(file));
}

size_t skip_tag(span file, size_t at)
{
    if (has_at(file, at, "TAG+") && has_at(file, at + ID3V1_EXTENSION_SIZE, "TAG"))
        return at + ID3V1_EXTENSION_SIZE;
    if (has_at(file, at, "TAG"))
        return skip_if_whole(file, at, ID3V1_SIZE);
    if (has_at(file, at, "APETAGEX")) {
        bool is_header = byte_at(file, at + APE_FLAGS_AT) & APE_IS_HEADER;
        uint64_t rest = is_header ? number_at(file, at + APE_SIZE_AT, 4, LITTLE) : 0;
        return skip_if_whole(file, at, APE_MARK_SIZE + rest);
    }
    if (has_at(file, at, "LYRICSBEGIN"))
        return skip_lyrics(file, at);
    /* An APE tag with no header can only be told from its end. */
    return at == without_closing_tags(file).size ? file.size : skip_id3v2(file, at);
}

size_t skip_filler(span file, size_t at)
{
    while (at < file.size) {
        size_t next = skip_tag(file, at);
        while (next < file.size && file.data[next] == 0)
            next++;
        if (next == at)
            break;
        at = next;
    }
    return at;
}

size_t find_soundless_end(span file, size_t frame_size)
{
    size_t blank = file.size, same = file.size;
    while (blank > 0 && strchr(" \t\r\n", file.data[blank - 1]))
        blank--;
    while (same > 0 && file.data[same - 1] == file.data[file.size - 1])
        same--;
    int64_t too_few = max_i64((int64_t)file.size - (int64_t)frame_size + 1, 0);
    return (size_t)min_i64(min_i64((int64_t)blank, (int64_t)same), too_few);
}
