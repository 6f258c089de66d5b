/* The lines of a YOLO label file. Each is a class and then, in fractions of the image: a box's
 * centre and size; or that and its keypoints; or the corners of a polygon. */
#ifndef STOKER_DATASETS_DETECTION_YOLO_LABEL_LINES_H
#define STOKER_DATASETS_DETECTION_YOLO_LABEL_LINES_H

#include "datasets/detection/annotated.h"
#include "storage/store.h"

/* Zero `numbers`, and free it in the end. */
typedef struct label_parser {
    annotated *out;
    int64_t class_count; /* 0 if the classes have no names */
    int64_t points[2];   /* how many an object has, and the numbers in each; or zeros */
    buffer numbers;
} label_parser;

/* Adds the file's objects to the parts of `out`. Errors name the file and the line. */
stoker_status label_file_read(label_parser *p, const data_file *file, stoker_error *err);

#endif
