/* A COCO file and a YOLO label file. No image is opened, since the input would choose which. */
#include "datasets/detection/coco/coco_objects.h"
#include "datasets/detection/yolo/label_lines.h"
#include "test/fuzz/dataset_driver.h"

static void declare(annotated *fields, coco_wants wants)
{
    annotation_plan plan = {.has = {[PART_CROWD] = true,
                                    [PART_AREA] = wants.area,
                                    [PART_KEYPOINTS] = wants.keypoints,
                                    [PART_MASKS] = wants.masks}};
    if (annotated_declare(fields, &plan, NULL, NULL) != STOKER_OK)
        abort();
}

static void read_as_coco(const file_list *file, coco_wants wants)
{
    stoker_error err;
    coco_index index;
    if (coco_index_open(&(coco_request){file, wants}, &(dataset_context){0}, &index, &err))
        return;
    annotated fields = {0};
    declare(&fields, wants);
    object_reader reader = {&index, &fields};
    for (int64_t i = 0; i < index.image_count; i++) {
        annotated_begin(&fields);
        if (objects_read(&reader, &index.images[i], &err) && strstr(err.message, "is damaged"))
            abort();
    }
    object_reader_free(&reader);
    annotated_free(&fields);
    index_close(&index.kept);
}

static void read_as_yolo(const file_list *file, coco_wants wants)
{
    stoker_error err;
    annotated fields = {0};
    mask_pen pen = {0};
    buffer runs = {0}, *polygons = &fields.parts[PART_MASKS];
    declare(&fields, wants);
    label_parser parser = {&fields, .points = {wants.keypoints ? 2 : 0, 3}};
    if (label_file_read(&parser, file->files, &err) == STOKER_OK &&
        mask_pen_draw_fractions(&pen, (span){polygons->data, polygons->size}, 9, 7, &runs, &err))
        abort();
    mask_pen_free(&pen);
    buffer_free(&runs);
    buffer_free(&parser.numbers);
    annotated_free(&fields);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const coco_wants choices[] = {{.masks = true, .area = true}, {.keypoints = true}};
    file_list file = {0};
    write_whole(scratch_path("annotations").text, data, size);
    if (file_list_of_one(scratch_path("annotations").text, &file, NULL) != STOKER_OK)
        abort();
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        read_as_coco(&file, choices[i]);
        read_as_yolo(&file, choices[i]);
    }
    file_list_free(&file);
    return 0;
}
