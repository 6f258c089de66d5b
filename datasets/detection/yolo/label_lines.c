#include "datasets/detection/yolo/label_lines.h"

#include <math.h>

#include "datasets/table/line_reader.h"

enum { FEWEST_CORNERS = 3 };

#define FAIL_LINE(err, ...) FAIL(err, STOKER_ERROR_DATA, __VA_ARGS__)

static span take_word(span *line)
{
    *line = text_trimmed(*line);
    span word = {line->data, 0};
    while (word.size < line->size && word.data[word.size] > ' ' && word.data[word.size] != 0xc2)
        word.size++;
    word.size += word.size == 0 && line->size > 0;
    *line = text_from(*line, word.size);
    return word;
}

/* No number here reaches a thousand, so a comma can only be some country's decimal point. */
static stoker_status read_numbers(label_parser *p, span line, stoker_error *err)
{
    p->numbers.size = 0;
    for (span word; (word = take_word(&line)).size > 0 && word.data[0] != '#';) {
        parsed_number n;
        if (!number_read(word, text_has(word, ',') ? NUMBER_COMMA : NUMBER_PLAIN, &n) ||
            !isfinite(n.real))
            return FAIL_LINE(err,
                             "'%.*s' is not a number; a line is a class's number and then its "
                             "coordinates, with spaces between them",
                             SHOWN(word));
        if (!buffer_append(&p->numbers, &n.real, sizeof n.real))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status check_fractions(const double *numbers, size_t count, stoker_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (fabs(numbers[i]) >= MAX_FRACTION)
            return FAIL_LINE(err,
                             "%g is no fraction of the image's width or height; coordinates run "
                             "from 0 to 1, and lines with keypoints need `points`",
                             numbers[i]);
    return STOKER_OK;
}

static stoker_status add_box(label_parser *p, const double *n, stoker_error *err)
{
    TRY(check_fractions(n, BOX_NUMBERS, err));
    if (n[2] < 0 || n[3] < 0)
        return FAIL_LINE(err, "the box has a negative width or height");
    if (annotated_has(p->out, PART_MASKS))
        return FAIL_LINE(err, "the object has only a box, and `masks` needs a polygon");
    float box[] = {(float)(n[0] - n[2] / 2), (float)(n[1] - n[3] / 2), (float)(n[0] + n[2] / 2),
                   (float)(n[1] + n[3] / 2)};
    return annotated_add(p->out, PART_BOXES, box, sizeof box) ? STOKER_OK : FAIL_MEMORY(err);
}

/* Without a visibility, Ultralytics takes a negative coordinate for a point that is not marked. */
static stoker_status add_keypoints(label_parser *p, const double *n, stoker_error *err)
{
    for (int64_t i = 0; i < p->points[0]; i++, n += p->points[1]) {
        float point[] = {(float)n[0], (float)n[1],
                         p->points[1] == KEYPOINT_NUMBERS ? (float)n[2] : n[0] >= 0 && n[1] >= 0};
        TRY(check_fractions(n, point[2] > 0 ? 2 : 0, err));
        if (!annotated_add(p->out, PART_KEYPOINTS, point, sizeof point))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status add_polygon(label_parser *p, const double *n, size_t count, stoker_error *err)
{
    TRY(check_fractions(n, count, err));
    float box[] = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++) {
        box[i % 2] = fminf(box[i % 2], (float)n[i]);
        box[2 + i % 2] = fmaxf(box[2 + i % 2], (float)n[i]);
    }
    return annotated_add(p->out, PART_BOXES, box, sizeof box) &&
                   annotated_add(p->out, PART_MASKS, &(uint64_t){count / 2}, sizeof(uint64_t)) &&
                   annotated_add(p->out, PART_MASKS, n, count * sizeof *n)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

static stoker_status add_shape(label_parser *p, const double *n, size_t count, stoker_error *err)
{
    size_t plain = BOX_NUMBERS + (size_t)(p->points[0] * p->points[1]);
    if (count == plain) {
        TRY(add_box(p, n, err));
        return add_keypoints(p, n + BOX_NUMBERS, err);
    }
    if (p->points[0] > 0)
        return FAIL_LINE(err,
                         "%zu numbers follow the class, and a box with %" PRId64 " keypoints of "
                         "%" PRId64 " numbers has %zu",
                         count, p->points[0], p->points[1], plain);
    if (count % 2 || count / 2 < FEWEST_CORNERS)
        return FAIL_LINE(err,
                         "%zu numbers follow the class, and a box has 4 and a polygon an even "
                         "count of 6 or more%s",
                         count,
                         count == BOX_NUMBERS + 1 ? "; the last may be a model's confidence"
                         : count > BOX_NUMBERS    ? "; for keypoints, set `points`"
                                                  : "");
    return add_polygon(p, n, count, err);
}

static stoker_status read_line(label_parser *p, span line, stoker_error *err)
{
    TRY(read_numbers(p, line, err));
    if (p->numbers.size == 0)
        return STOKER_OK;
    const double *numbers = (const double *)p->numbers.data;
    parsed_number id = number_of_real(numbers[0]);
    if (!id.is_whole || id.integer < 0)
        return FAIL_LINE(err, "%g is not a class's number", id.real);
    if (p->class_count > 0 && id.integer >= p->class_count)
        return FAIL_LINE(err, "there is no class %" PRId64 "; the names are of 0 to %" PRId64,
                         id.integer, p->class_count - 1);
    int64_t label;
    if (!annotated_label(p->out, id.integer, &label))
        return STOKER_OK;
    if (!annotated_add(p->out, PART_LABELS, &label, sizeof label))
        return FAIL_MEMORY(err);
    return add_shape(p, numbers + 1, p->numbers.size / sizeof *numbers - 1, err);
}

stoker_status label_file_read(label_parser *p, const data_file *file, stoker_error *err)
{
    line_reader lines = {0};
    stoker_status status = line_reader_open(&lines, file, NULL, err);
    while (status == STOKER_OK && (status = line_reader_next(&lines, err)) == STOKER_OK)
        if ((status = read_line(p, lines.line, err)) != STOKER_OK)
            error_prefix(err, "%s:%" PRId64, file->path, lines.number);
    line_reader_free(&lines);
    return status == STOKER_END ? STOKER_OK : status;
}
