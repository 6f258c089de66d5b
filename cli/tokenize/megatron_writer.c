/* From a spool to Megatron's two files. Each step may be cut short and done again. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/tokenize/spool.h"

static bool put_number(FILE *file, int64_t number)
{
    return fwrite(&number, sizeof number, 1, file) == 1;
}

static bool copy_file(FILE *from, FILE *to)
{
    static char block[1 << 20];
    rewind(from);
    for (size_t size; (size = fread(block, 1, sizeof block, from)) > 0;)
        if (fwrite(block, 1, size, to) != size)
            return false;
    return !ferror(from);
}

static bool put_offsets(const spool *s, FILE *index)
{
    int64_t offset = 0, size = (int64_t)stoker_dtype_size((stoker_dtype)s->now.dtype);
    for (int i = 0; i < s->now.lanes; i++) {
        rewind(s->files[i].lengths);
        for (int64_t left = s->now.written[i].documents; left > 0; left--) {
            int32_t length;
            if (!fread(&length, sizeof length, 1, s->files[i].lengths) ||
                !put_number(index, offset))
                return false;
            offset += length * size;
        }
    }
    return true;
}

/* Each document is one sequence. */
static bool put_index(const spool *s, FILE *index)
{
    static const char magic[] = "MMIDIDX\0";
    int64_t count = 0;
    for (int i = 0; i < s->now.lanes; i++)
        count += s->now.written[i].documents;
    bool ok = fwrite(magic, sizeof magic, 1, index) && put_number(index, 1) &&
              fputc(s->now.dtype == STOKER_UINT16 ? 8 : 4, index) != EOF &&
              put_number(index, count) && put_number(index, count + 1);
    for (int i = 0; ok && i < s->now.lanes; i++)
        ok = copy_file(s->files[i].lengths, index);
    ok = ok && put_offsets(s, index);
    for (int64_t i = 0; ok && i <= count; i++)
        ok = put_number(index, i);
    return ok && file_settle(index);
}

bool megatron_is_joined(const spool *s)
{
    return faccessat(s->folder, "index", F_OK, 0) == 0;
}

stoker_status megatron_join(spool *s, stoker_error *err)
{
    for (int i = 1; i < s->now.lanes; i++)
        if (!copy_file(s->files[i].tokens, s->files[0].tokens))
            return spool_fail(s, err);
    FILE *index = spool_file(s, "next", O_RDWR | O_CREAT | O_TRUNC);
    bool ok = index && file_settle(s->files[0].tokens) && put_index(s, index) &&
              renameat(s->folder, "next", s->folder, "index") == 0;
    stoker_status status = ok ? STOKER_OK : spool_fail(s, err);
    if (index)
        fclose(index);
    return status;
}

static void remove_lanes(const spool *s)
{
    for (int i = 0; i < 2 * MAX_LANES; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s-%d", i % 2 ? "lengths" : "tokens", i / 2);
        unlinkat(s->folder, name, 0);
    }
}

/* The index goes first and comes last, so that it never stands beside other tokens than its own. */
stoker_status megatron_publish(spool *s, stoker_error *err)
{
    char bin[sizeof s->name], idx[sizeof s->name];
    snprintf(bin, sizeof bin, "%s.bin", s->prefix);
    snprintf(idx, sizeof idx, "%s.idx", s->prefix);
    bool ok = (unlink(idx) == 0 || errno == ENOENT) &&
              (renameat(s->folder, "tokens-0", AT_FDCWD, bin) == 0 || errno == ENOENT);
    if (ok) {
        remove_lanes(s);
        unlinkat(s->folder, "checkpoint", 0);
    }
    if (!ok || renameat(s->folder, "index", AT_FDCWD, idx) != 0)
        return stoker_fail(err, STOKER_ERROR_IO, "cannot write %s and %s: %s", bin, idx,
                           strerror(errno));
    rmdir(s->name);
    return STOKER_OK;
}
