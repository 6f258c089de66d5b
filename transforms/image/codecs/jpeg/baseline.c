/* A file whose one scan holds whole blocks. */
#include "transforms/image/codecs/jpeg/process.h"

#ifdef __x86_64__

#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/jpeg/braid/braid.h"
#include "transforms/image/codecs/jpeg/entropy.h"
#include "transforms/image/codecs/jpeg/survey/survey.h"

/* The way to one row of the region's MCUs, and through it, a batch at a time. */
typedef struct walk {
    scan_cursor cursor;
    int64_t row;
    int64_t first, end; /* the numbers of the MCUs that are wanted */
} walk;

/* One region on its way through. */
typedef struct decoding {
    const jpeg_header *header;
    const jpeg_scan *scan;
    seek_table table;
    planes *planes;
    walk next;       /* for the first row that is not begun */
    int flat_blocks; /* at the start of each MCU, of which only the DCs are wanted */
    survey *survey;  /* NULL unless one is under way */
} decoding;

static bool has_next(const decoding *d)
{
    return d->next.row < d->planes->mcus.top + d->planes->mcus.height;
}

/* As near as it can come without decoding. */
static void move_towards(const decoding *d, scan_cursor *cursor, int64_t mcu)
{
    if (d->survey)
        survey_towards(d->survey, cursor, mcu);
    else
        seek_towards(&d->table, d->scan, cursor, mcu);
}

static void aim_at_row(decoding *d, int64_t row)
{
    walk *w = &d->next;
    w->row = row;
    w->first = row * d->header->mcus.width + d->planes->mcus.left;
    w->end = w->first + d->planes->mcus.width;
    if (has_next(d))
        move_towards(d, &w->cursor, w->first);
}

/* Batches end at the table's places, so that it can be filled between them. */
static int64_t batch_size(const decoding *d, const scan_cursor *cursor, int64_t end)
{
    end = min_i64(end, seek_table_next(&d->table, cursor->mcu));
    return min_i64(end, end_of_interval(d->scan, cursor).mcu) - cursor->mcu;
}

/* Of the `count` MCUs that the walk has just passed. Leaves their blocks all zeros. */
static bool put_batch(decoding *d, const walk *w, int64_t count, dct_block *blocks)
{
    seek_table_record(&d->table, &w->cursor);
    int64_t wanted = clamp_i64(w->cursor.mcu - w->first, 0, count);
    int64_t unwanted_blocks = (count - wanted) * d->scan->block_count;
    if (unwanted_blocks > 0)
        memset(blocks, 0, (size_t)unwanted_blocks * sizeof *blocks);
    int64_t column = d->planes->mcus.left + w->cursor.mcu - wanted - w->first;
    return wanted == 0 ||
           planes_put(d->planes, d->scan, column, w->row, wanted, blocks + unwanted_blocks);
}

/* ---- One row after another ---- */

static bool walk_alone(decoding *d, walk *w, dct_block *blocks)
{
    while (w->cursor.mcu < w->first) {
        if (!entropy_skip(d->scan, &w->cursor, batch_size(d, &w->cursor, w->first)))
            return false;
        seek_table_record(&d->table, &w->cursor);
    }
    while (w->cursor.mcu < w->end) {
        int64_t count = batch_size(d, &w->cursor, w->end);
        bool is_sound = d->survey
                            ? survey_decode(d->survey, &w->cursor, count, d->flat_blocks, blocks)
                            : entropy_decode(d->scan, &w->cursor, count, blocks);
        if (!is_sound || !put_batch(d, w, count, blocks))
            return false;
    }
    return true;
}

static void decode_in_turn(decoding *d)
{
    dct_block blocks[BATCH_BLOCKS] = {0};
    while (has_next(d) && walk_alone(d, &d->next, blocks)) {
        planes_finish_row(d->planes);
        aim_at_row(d, d->next.row + 1);
    }
}

/* ---- Several rows at once ---- */

typedef struct team {
    walk walks[MAX_STRANDS];
    int64_t batches[MAX_STRANDS];      /* the MCUs in each strand's hands */
    unsigned idle;                     /* a bit for each strand */
    int open_walks[OPEN_MCU_ROWS + 1]; /* in each open row, as a ring */
    braid braid;
} team;

/* Whether the next row can be begun without passing through the one above. */
static bool next_is_in_reach(const decoding *d)
{
    return has_next(d) && d->next.first - d->next.cursor.mcu < d->header->mcus.width;
}

/* Alone, a strand is slower than entropy_decode. So the second row has to be in reach too. */
static bool are_rows_in_reach(decoding *d)
{
    walk first = d->next;
    aim_at_row(d, first.row + 1);
    bool second_too = next_is_in_reach(d);
    d->next = first;
    return second_too && next_is_in_reach(d);
}

static void start_batch(const decoding *d, team *t, int strand)
{
    const walk *w = &t->walks[strand];
    t->batches[strand] = batch_size(d, &w->cursor, w->end);
    braid_start(&t->braid, strand, &w->cursor, t->batches[strand]);
}

/* Where there are more strands than open rows, each takes only one batch of a row, if it is known
 * where the next begins. */
static walk take_next(decoding *d, int strands)
{
    walk taken = d->next;
    int64_t cut = taken.cursor.mcu + batch_size(d, &taken.cursor, taken.end);
    if (strands > OPEN_MCU_ROWS && cut < taken.end)
        move_towards(d, &d->next.cursor, cut);
    if (d->next.cursor.mcu == cut)
        taken.end = cut;
    else
        aim_at_row(d, d->next.row + 1);
    return taken;
}

static int *walks_in_row(team *t, int64_t row)
{
    return &t->open_walks[(uint64_t)row % COUNT_OF(t->open_walks)];
}

/* Sends the rows that are complete, and hands out new walks. False when all strands stay idle. */
static bool deal_walks(decoding *d, team *t)
{
    planes *out = d->planes;
    while (out->open_row < d->next.row && *walks_in_row(t, out->open_row) == 0)
        planes_finish_row(out);
    while (t->idle && next_is_in_reach(d) && d->next.row < out->open_row + OPEN_MCU_ROWS) {
        int strand = __builtin_ctz(t->idle);
        t->idle &= t->idle - 1;
        ++*walks_in_row(t, d->next.row);
        t->walks[strand] = take_next(d, t->braid.kernel->strands);
        start_batch(d, t, strand);
    }
    return *walks_in_row(t, out->open_row) > 0;
}

/* Until a strand comes to the end of its walk. */
static bool walk_together(decoding *d, team *t)
{
    for (int strand; (strand = braid_run(&t->braid)) >= 0; start_batch(d, t, strand)) {
        walk *w = &t->walks[strand];
        dct_block *blocks = braid_finish(&t->braid, strand, &w->cursor, t->batches[strand]);
        if (!blocks || !put_batch(d, w, t->batches[strand], blocks))
            return false;
        if (w->cursor.mcu == w->end) {
            t->idle |= 1U << strand;
            --*walks_in_row(t, w->row);
            return true;
        }
    }
    return false;
}

/* A wide braid needs many batches whose beginnings are known. */
static const braid_kernel *braid_for(const decoding *d)
{
    region mcus = d->planes->mcus;
    int64_t rows = min_i64(mcus.top + mcus.height - d->next.row, OPEN_MCU_ROWS);
    bool has_enough = rows * mcus.width >> d->table.step_bits >= MAX_STRANDS / 2;
    return has_enough && d->scan->interval_count == 1 ? d->planes->kernels->braid : &braid_avx2;
}

/* As far as the rows' beginnings are known. False on meeting damaged data. */
static bool decode_at_once(decoding *d)
{
    team t;
    braid_init(&t.braid, braid_for(d), d->scan);
    t.idle = (1U << t.braid.kernel->strands) - 1;
    memset(t.open_walks, 0, sizeof t.open_walks);
    while (deal_walks(d, &t))
        if (!walk_together(d, &t))
            return false;
    aim_at_row(d, d->next.row); /* the table has grown */
    return true;
}

/* For the rows whose beginnings are not known. */
static bool begin_survey(decoding *d, survey *s)
{
    region mcus = d->planes->mcus;
    int64_t goal = (mcus.top + mcus.height - 1) * d->header->mcus.width + mcus.left + mcus.width;
    if (!has_next(d) ||
        !survey_begin(s, d->planes->kernels->legs, d->scan, &d->table, &d->next.cursor, goal))
        return false;
    d->survey = s;
    aim_at_row(d, d->next.row);
    return true;
}

static size_t memory_for(const jpeg_header *header)
{
    return sizeof(survey) + jpeg_scan_size(header);
}

static int64_t count_seek_points(const jpeg_header *header)
{
    return seek_table_over(NULL, header).count;
}

static void decode(planes *out, void *memory, seek_point *points)
{
    const jpeg_header *header = out->header;
    survey *s = memory;
    decoding d = {header, jpeg_scan_open(s + 1, header, out->kernels->unstuff),
                  seek_table_over(points, header), out};
    if (!d.scan)
        return;
    for (int i = 0; i < d.scan->block_count; i++)
        d.flat_blocks += planes_want_only_dcs(out, d.scan->blocks[i].component);
    aim_at_row(&d, out->mcus.top);
    if (are_rows_in_reach(&d) && !decode_at_once(&d))
        return;
    /* A braid would read the flat blocks again, where the survey has found their DCs. */
    if (begin_survey(&d, s) && d.flat_blocks == 0 && !decode_at_once(&d))
        return;
    decode_in_turn(&d);
}

const jpeg_process baseline_process = {count_seek_points, memory_for, decode};

#endif
