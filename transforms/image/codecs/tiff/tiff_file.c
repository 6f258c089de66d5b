#include "transforms/image/codecs/tiff/tiff_file.h"

#ifdef HAVE_TIFF

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system/late_library.h"

#define MAX_ALLOCATION GIB

enum { MAX_SAMPLES = 8 };

/* ---- The library ---- */

struct tiff_calls libtiff;
static void *_Atomic library;
static bool has_all_calls;

#define FIND(name) &&library_find(library, "TIFF" #name, (void *)&libtiff.name)
#define ADVICE "decoding TIFF needs libtiff 4.5 or later; install the package libtiff6"

static void find_calls(void)
{
    has_all_calls = true TIFF_CALLS(FIND);
}

static stoker_status load(stoker_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(library_load("libtiff.so.6", ADVICE, &library, err));
    pthread_once(&once, find_calls);
    return has_all_calls ? STOKER_OK : FAIL(err, STOKER_ERROR_UNSUPPORTED, ADVICE);
}

/* ---- Reading from memory ---- */

static tmsize_t read_bytes(thandle_t user, void *data, tmsize_t size)
{
    tiff_file *t = user;
    tmsize_t left = t->position < t->bytes.size ? (tmsize_t)(t->bytes.size - t->position) : 0;
    t->ran_out |= size > left;
    size = clamp_i64(size, 0, left);
    if (size > 0)
        memcpy(data, t->bytes.data + t->position, (size_t)size);
    t->position += size;
    return size;
}

static tmsize_t refuse_write(thandle_t user, void *data, tmsize_t size)
{
    (void)user, (void)data, (void)size;
    return -1;
}

static toff_t seek(thandle_t user, toff_t offset, int whence)
{
    tiff_file *t = user;
    return t->position = offset + (whence == SEEK_CUR   ? t->position
                                   : whence == SEEK_END ? t->bytes.size
                                                        : 0);
}

static int close_nothing(thandle_t user)
{
    (void)user;
    return 0;
}

static toff_t size_of(thandle_t user)
{
    return ((tiff_file *)user)->bytes.size;
}

/* `user` is NULL for a warning. The result keeps libtiff from printing it. */
STOKER_PRINTF(4, 0)
static int keep_complaint(TIFF *tiff, void *user, const char *module, const char *format,
                          va_list args)
{
    (void)tiff, (void)module;
    tiff_file *t = user;
    if (t && !t->complaint[0])
        vsnprintf(t->complaint, sizeof t->complaint, format, args);
    return 1;
}

stoker_status tiff_fail(const tiff_file *t, stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "cannot decode the TIFF file: %s",
                t->complaint[0] ? t->complaint : "its data is damaged");
}

static stoker_status open_handle(tiff_file *t, stoker_error *err)
{
    TIFFOpenOptions *options = libtiff.OpenOptionsAlloc();
    if (!options)
        return FAIL_MEMORY(err);
    libtiff.OpenOptionsSetMaxSingleMemAlloc(options, MAX_ALLOCATION);
    libtiff.OpenOptionsSetErrorHandlerExtR(options, keep_complaint, t);
    libtiff.OpenOptionsSetWarningHandlerExtR(options, keep_complaint, NULL);
    t->tiff = libtiff.ClientOpenExt("TIFF", "rm", t, read_bytes, refuse_write, seek, close_nothing,
                                    size_of, NULL, NULL, options);
    libtiff.OpenOptionsFree(options);
    if (!t->tiff)
        return t->ran_out ? FAIL_SHORT_HEADER(err, "TIFF") : tiff_fail(t, err);
    t->complaint[0] = '\0';
    return STOKER_OK;
}

/* ---- The page ---- */

static int short_tag(const tiff_file *t, uint32_t tag, uint16_t otherwise)
{
    libtiff.GetField(t->tiff, tag, &otherwise);
    return otherwise;
}

static int64_t long_tag(const tiff_file *t, uint32_t tag)
{
    uint32_t number = 0;
    libtiff.GetFieldDefaulted(t->tiff, tag, &number);
    return number;
}

static stoker_status read_colours(tiff_file *t, stoker_error *err)
{
    int photometric = short_tag(t, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
    int compression = short_tag(t, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    if (!libtiff.IsCODECConfigured((uint16_t)compression))
        return FAIL(err, STOKER_ERROR_DATA, "libtiff does not know the TIFF file's compression, %d",
                    compression);
    if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG && t->planes == 1 &&
        libtiff.SetField(t->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        photometric = PHOTOMETRIC_RGB;
    static const struct {
        int photometric;
        tiff_colours colours;
        int channels;
    } known[] = {
        {PHOTOMETRIC_MINISBLACK, TIFF_GREY, 1}, {PHOTOMETRIC_MINISWHITE, TIFF_INVERTED_GREY, 1},
        {PHOTOMETRIC_PALETTE, TIFF_PALETTE, 1}, {PHOTOMETRIC_RGB, TIFF_RGB, RGB},
        {PHOTOMETRIC_SEPARATED, TIFF_CMYK, 4},  {PHOTOMETRIC_YCBCR, TIFF_YCBCR, RGB}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].photometric == photometric) {
            t->colours = known[i].colours;
            t->channels = known[i].channels;
            return STOKER_OK;
        }
    }
    return FAIL(
        err, STOKER_ERROR_DATA,
        "the TIFF file's colours are not grey, RGB, CMYK, YCbCr or a palette's; convert it");
}

static void read_alpha(tiff_file *t)
{
    uint16_t count = 0, *extras = NULL;
    libtiff.GetField(t->tiff, TIFFTAG_EXTRASAMPLES, &count, &extras);
    int first = count > 0 ? extras[0] : EXTRASAMPLE_UNSPECIFIED;
    t->has_alpha = t->samples > t->channels && t->channels < 4 && first != EXTRASAMPLE_UNSPECIFIED;
    t->is_premultiplied = t->has_alpha && first == EXTRASAMPLE_ASSOCALPHA;
    t->channels += t->has_alpha;
}

static stoker_status check_samples(tiff_file *t, stoker_error *err)
{
    int format = short_tag(t, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (format != SAMPLEFORMAT_UINT || t->bits < 1 || t->bits > 16 || 16 % t->bits != 0)
        return FAIL(
            err, STOKER_ERROR_DATA,
            "the TIFF file holds %s of %d bits, and an image has unsigned integers of 1, 2, "
            "4, 8 or 16; convert it, or save it as a .npy array",
            format == SAMPLEFORMAT_UINT  ? "integers"
            : format == SAMPLEFORMAT_INT ? "signed integers"
                                         : "real numbers",
            t->bits);
    bool has_bands = t->channels < RGB && t->samples > t->channels;
    if (t->samples < t->channels || t->samples > MAX_SAMPLES || has_bands)
        return FAIL(
            err, STOKER_ERROR_DATA,
            "the TIFF file has %d bands, which are not the colours of an image; convert it, "
            "or save it as a .npy array",
            t->samples);
    if (t->colours == TIFF_PALETTE &&
        (t->bits > 8 || !libtiff.GetField(t->tiff, TIFFTAG_COLORMAP, &t->palette[0], &t->palette[1],
                                          &t->palette[2])))
        return FAIL(err, STOKER_ERROR_DATA, "the TIFF file has no palette of at most 256 colours");
    return STOKER_OK;
}

static stoker_status read_chunk_size(tiff_file *t, stoker_error *err)
{
    t->chunk =
        libtiff.IsTiled(t->tiff)
            ? (extent){long_tag(t, TIFFTAG_TILEWIDTH), long_tag(t, TIFFTAG_TILELENGTH)}
            : (extent){t->size.width, min_i64(long_tag(t, TIFFTAG_ROWSPERSTRIP), t->size.height)};
    if (extent_check(t->chunk, err) == STOKER_OK &&
        t->chunk.width * t->chunk.height * t->samples * t->bits / 8 <= MAX_ALLOCATION)
        return STOKER_OK;
    return FAIL(err, STOKER_ERROR_DATA,
                "the TIFF file's strips or tiles are empty, or past the limit of %s",
                format_bytes(MAX_ALLOCATION).text);
}

stoker_status tiff_open(tiff_file *t, span bytes, stoker_error *err)
{
    *t = (tiff_file){.bytes = bytes};
    TRY(load(err));
    TRY(open_handle(t, err));
    t->size = (extent){long_tag(t, TIFFTAG_IMAGEWIDTH), long_tag(t, TIFFTAG_IMAGELENGTH)};
    t->orientation = short_tag(t, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    t->bits = short_tag(t, TIFFTAG_BITSPERSAMPLE, 1);
    t->samples = short_tag(t, TIFFTAG_SAMPLESPERPIXEL, 1);
    t->planes = short_tag(t, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE ? t->samples : 1;
    TRY(extent_check(t->size, err));
    TRY(read_colours(t, err));
    read_alpha(t);
    TRY(check_samples(t, err));
    return read_chunk_size(t, err);
}

void tiff_close(tiff_file *t)
{
    if (t->tiff)
        libtiff.Close(t->tiff);
}

#endif
