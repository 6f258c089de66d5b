#include "transforms/audio/format_names.h"

#include "base/sizes.h"
#include "transforms/audio/parts/filler.h"
#include "transforms/audio/parts/peek.h"

static const struct {
    size_t at;
    const char *mark, *name;
} marks[] = {
    {4, "ftypM4A", "M4A"},
    {4, "ftyp3g", "3GP"},
    {4, "ftypqt", "QuickTime"},
    {4, "ftyp", "MP4 or M4A"},
    {0, "\x30\x26\xb2\x75", "WMA (ASF)"},
    {0, "#!AMR", "AMR"},
    {0, "ADIF", "AAC"},
    {0, "\x0b\x77", "AC-3"},
    {0, "\x7f\xfe\x80\x01", "DTS"},
    {0, "wvpk", "WavPack"},
    {0, "MAC ", "Monkey's Audio"},
    {0, "TTA1", "TTA"},
    {0, "MPCK", "Musepack"},
    {0, "MP+", "Musepack"},
    {0, "ajkg", "Shorten"},
    {0, "DSD ", "DSD"},
    {0, "FRM8", "DSD"},
    {0, "BW64", "BW64"},
    {0, "FLV\x01", "FLV"},
    {0, ".RMF", "RealMedia"},
    {0, "MThd", "MIDI"},
    {1, "#!SILK", "SILK"},
    {0, "#!SILK", "SILK"},
    {8, "AVI ", "AVI"},
    /* The first packet of an Ogg file */
    {28, "\177FLAC", "FLAC in Ogg"},
    {28, "Speex", "Speex in Ogg"},
    {28, "\x80theora", "Ogg video"},
    {28, "fishead", "Ogg with a Skeleton track"},
};

static const struct {
    unsigned code;
    const char *name;
} wav_codecs[] = {
    {0x14, "G.723 in WAV"},  {0x20, "Yamaha ADPCM in WAV"}, {0x42, "G.723 in WAV"},
    {0x45, "G.726 in WAV"},  {0xff, "AAC in WAV"},          {0x160, "WMA in WAV"},
    {0x161, "WMA in WAV"},   {0x28f, "G.722 in WAV"},       {0x1610, "AAC in WAV"},
    {0x2000, "AC-3 in WAV"}, {0xf1ac, "FLAC in WAV"},
};

static const char *wav_codec_name(span file)
{
    uint64_t code = number_at(file, find_text(file, 12, "fmt ") + 8, 2, LITTLE);
    for (size_t i = 0; i < COUNT_OF(wav_codecs); i++)
        if (wav_codecs[i].code == code)
            return wav_codecs[i].name;
    return NULL;
}

const char *foreign_sound_format(span file)
{
    enum { EBML_HEADER = 64, TRANSPORT_PACKET = 188 };
    file = bytes_between(file, skip_id3v2(file, 0), file.size);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (has_at(file, marks[i].at, marks[i].mark))
            return marks[i].name;
    if (has_at(file, 0, "\x1a\x45\xdf\xa3"))
        return find_text(file, 0, "webm") < (size_t)min_i64(EBML_HEADER, (int64_t)file.size)
                   ? "WebM"
                   : "Matroska";
    if ((number_at(file, 0, 2, BIG) & 0xfff6) == 0xfff0)
        return "AAC";
    if (has_at(file, 0, "G") && has_at(file, TRANSPORT_PACKET, "G"))
        return "an MPEG transport stream";
    if (number_at(file, 0, 4, BIG) == 0x1ba)
        return "an MPEG program stream";
    return has_at(file, 8, "WAVE") ? wav_codec_name(file) : NULL;
}
