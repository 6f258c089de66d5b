#include "datasets/records/content_use.h"

#include "base/sizes.h"
#include "base/text/unicode.h"
#include "datasets/arrays/npy.h"

static const struct mark {
    size_t offset;
    const char *bytes;
    field_use use;
} marks[] = {{0, "\xff\xd8\xff", AS_IMAGE}, {0, "\x89PNG", AS_IMAGE}, {8, "WEBP", AS_IMAGE},
             {0, "BM", AS_IMAGE},           {8, "WAVE", AS_AUDIO},    {0, "fLaC", AS_AUDIO},
             {0, "OggS", AS_AUDIO},         {0, "ID3", AS_AUDIO}};

field_use use_of_content(span content)
{
    if (!text_has(content, '\0') && text_is_utf8(content))
        return AS_TEXT;
    for (const struct mark *m = marks; m < marks + COUNT_OF(marks); m++)
        if (content.size >= m->offset + strlen(m->bytes) &&
            memcmp(content.data + m->offset, m->bytes, strlen(m->bytes)) == 0)
            return m->use;
    return npy_has_magic(content) ? AS_ARRAY : AS_BYTES;
}

span field_use_word(field_use use)
{
    const char *word = FIELD_USES;
    for (int i = 0; i < use; i++)
        word = strchr(word, '|') + 1;
    return (span){(const uint8_t *)word, strcspn(word, "|")};
}
