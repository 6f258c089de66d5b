#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sizes.h"
#include "test/support/dataset_rig.h"

#define FOLDER "{type: images, path: data}"

/* Datasets do not decode, so a file may hold just its own name. */
static void write_files(const char *names)
{
    char name[256];
    for (int used; sscanf(names, "%255s%n", name, &used) == 1; names += used)
        write_text(text("data/%s", name), name);
}

static uint64_t fingerprint_of(const char *yaml)
{
    dataset_rig rig;
    assert_ok(rig_open(&rig, yaml));
    uint64_t fingerprint = rig.dataset.fingerprint;
    rig_close(&rig);
    return fingerprint;
}

START_TEST(order_and_labels_are_torchvisions)
{
    write_files("b/z.jpg b/a/x/1.png b/a/2.JPEG b/a-b/1.webp b/A.BMP B/10.jpg B/9.jpg b-1/0.tif");
    assert_samples(FOLDER, "B/10.jpg|0 B/9.jpg|0 b/A.BMP|1 b/z.jpg|1 b/a/2.JPEG|1 b/a-b/1.webp|1 "
                           "b/a/x/1.png|1 b-1/0.tif|2");
    dataset_rig rig;
    assert_ok(rig_open(&rig, "{type: images, path: data, exif: apply, allow_truncated: true}"));
    ck_assert_int_eq(rig.fields[1].class_count, 3);
    ck_assert_str_eq(rig.fields[1].class_names[2], "b-1");
    ck_assert_uint_eq(rig.fields[0].flags, STOKER_FIELD_APPLY_EXIF | STOKER_FIELD_ALLOW_TRUNCATED);
    ck_assert_str_eq(rig.log, "");
    rig_close(&rig);
}
END_TEST

static const struct {
    const char *files;
    const char *warning; /* NULL if there must be none */
} levels[] = {
    {"train/cat/1.jpg val/dog/1.jpg",
     "'train' and 'val', count as classes, but they are named like"},
    {"seg_train/1.jpg Test2017/1.jpg other/1.jpg", "named like parts"},
    {"images/1.jpg masks/1.png", "named like parts"},
    {"a/cat/1.jpg a/dog/1.jpg b/cat/1.jpg b/dog/x/1.jpg", "hold folders of the same names"},
    {"photos/cat/1.jpg photos/dog/1.jpg", "only the folder 'photos', so every label is 0"},
    {"9/1.jpg 10/1.jpg 11/1.jpg", "`classes: \"{9..11}\"` on the dataset"},
    {"bullet_train/1.jpg train/1.jpg car/1.jpg"},
    {"train/1.jpg test_tube/1.jpg a/1.jpg b/1.jpg c/1.jpg"},
    {"n01/images/1.jpg n02/images/1.jpg"},
    {"cat/x/1.jpg cat/y/1.jpg dog/1.jpg dog/x/1.jpg dog/y/1.jpg"},
};

START_TEST(folders_that_may_not_be_the_classes_draw_a_warning)
{
    write_files(levels[_i].files);
    for (int open = 0; open < 2; open++) {
        dataset_rig rig;
        assert_ok(rig_open(&rig, FOLDER));
        if (levels[_i].warning)
            assert_contains(rig.log, levels[_i].warning);
        else
            ck_assert_str_eq(rig.log, "");
        rig_close(&rig);
    }
}
END_TEST

#define WITH_CLASSES(names) "{type: images, path: data, classes: " names "}"

START_TEST(given_classes_choose_the_folders_and_their_labels)
{
    write_files("9/a.jpg 10/a.jpg 11/a.jpg e\u0301/a.jpg");
    assert_samples(FOLDER, "10/a.jpg|0 11/a.jpg|1 9/a.jpg|2 e\u0301/a.jpg|3");
    assert_samples(WITH_CLASSES("[\u00e9, 10]"), "10/a.jpg|1 e\u0301/a.jpg|0");
    dataset_rig rig;
    assert_ok(rig_open(&rig, WITH_CLASSES("'{8..11}'")));
    ck_assert_str_eq(rig_all(&rig), "10/a.jpg|2 11/a.jpg|3 9/a.jpg|1");
    ck_assert_int_eq(rig.fields[1].class_count, 4);
    ck_assert_str_eq(rig.fields[1].class_names[0], "8");
    assert_contains(rig.log, "`classes` leaves out 1 folder");
    assert_contains(rig.log, "data/8 holds no images, but counts as class 0");
    ck_assert_ptr_null(strstr(rig.log, "sorted as text"));
    rig_close(&rig);
    assert_refused(WITH_CLASSES("[a, b]"), STOKER_ERROR_CONFIG, "folders that `classes` names");
    assert_refused(WITH_CLASSES("[9, 9]"), STOKER_ERROR_CONFIG, "holds '9' twice");
    assert_refused(WITH_CLASSES("[9], flat: true"), STOKER_ERROR_CONFIG, "no classes under");
}
END_TEST

START_TEST(litter_is_neither_a_sample_nor_a_class)
{
    write_files(".DS_Store .ipynb_checkpoints/1.jpg __MACOSX/a/._1.jpg a/._1.jpg a/Thumbs.db "
                "a/1.jpg a/notes.txt a/.ipynb_checkpoints/1.jpg b/@eaDir/1.jpg b/dir.jpg/1.jpg");
    assert_samples(FOLDER, "a/1.jpg|0 b/dir.jpg/1.jpg|1");
}
END_TEST

START_TEST(a_flat_folder_has_no_classes)
{
    write_files("2.jpg 1.jpg annotations/all.json");
    dataset_rig rig;
    assert_ok(rig_open(&rig, FOLDER));
    ck_assert_str_eq(rig_all(&rig), "1.jpg|0 2.jpg|0");
    ck_assert_int_eq(rig.fields[1].class_count, 0);
    assert_contains(rig.log, "no class folders");
    rig_close(&rig);
}
END_TEST

START_TEST(loose_images_and_empty_classes_draw_warnings_at_every_open)
{
    write_files("loose.jpg a/none.txt b/1.jpg");
    for (int open = 0; open < 2; open++) {
        dataset_rig rig;
        assert_ok(rig_open(&rig, FOLDER));
        ck_assert_str_eq(rig_all(&rig), "b/1.jpg|1");
        assert_contains(rig.log, "1 image outside its class folders");
        assert_contains(rig.log, "data/a holds no images");
        rig_close(&rig);
    }
    assert_samples("{type: images, path: data, flat: true}", "loose.jpg|0 b/1.jpg|0");
}
END_TEST

START_TEST(links_are_followed_but_not_round_a_loop)
{
    write_files("a/1.jpg");
    write_text("other/2.jpg", "other");
    require(symlink("../other", "data/b") == 0 && symlink("1.jpg", "data/a/3.jpg") == 0);
    require(symlink(".", "data/a/self") == 0 && symlink("..", "data/a/root") == 0);
    require(symlink("../..", "data/a/above") == 0 && symlink("/", "data/top") == 0);
    assert_samples(FOLDER, "a/1.jpg|0 a/1.jpg|0 other|1");
}
END_TEST

START_TEST(folders_that_all_link_to_each_other_are_refused)
{
    for (int i = 0; i < 14; i++) {
        write_text(text("data/%d/1.jpg", i), "x");
        for (int j = 0; j < 14; j++)
            require(symlink(text("../%d", j), text("data/%d/to%d", i, j)) == 0);
    }
    assert_refused(FOLDER, STOKER_ERROR_DATA, "limit of 8 links");
}
END_TEST

START_TEST(dead_links_are_named_and_their_return_is_noticed)
{
    write_files("b/1.jpg");
    require(symlink("../disk/a", "data/a") == 0 && symlink("../../disk/2", "data/b/2.jpg") == 0);
    dataset_rig rig;
    assert_ok(rig_open(&rig, FOLDER));
    assert_contains(rig.log, "data/a is a link that leads nowhere");
    assert_fails(rig_fill(&rig, 1), STOKER_ERROR_IO, "data/b/2.jpg: No such file");
    rig_close(&rig);
    write_text("disk/a/0.jpg", "zero");
    write_text("disk/2", "two");
    assert_samples(FOLDER, "zero|0 b/1.jpg|1 two|1");
}
END_TEST

START_TEST(a_fifo_or_a_huge_file_is_a_bad_sample)
{
    write_files("2.jpg");
    require(mkfifo("data/1.jpg", 0600) == 0 && truncate("data/2.jpg", (off_t)5 << 30) == 0);
    dataset_rig rig;
    assert_ok(rig_open(&rig, FOLDER));
    assert_fails(rig_fill(&rig, 0), STOKER_ERROR_DATA, "1.jpg is not a regular file");
    assert_fails(rig_fill(&rig, 1), STOKER_ERROR_DATA, "2.jpg is larger than the limit");
    rig_close(&rig);
}
END_TEST

START_TEST(a_wrong_path_is_located_in_the_config)
{
    assert_refused(FOLDER, STOKER_ERROR_CONFIG, "test.yaml:1: path: ");
    write_files("a/notes.txt");
    assert_refused(FOLDER, STOKER_ERROR_CONFIG, "holds no images");
    assert_refused("{type: images, path: data/a/notes.txt}", STOKER_ERROR_CONFIG, "not a folder");
}
END_TEST

START_TEST(changes_between_runs_are_picked_up)
{
    write_files("a/1.jpg a/deep/2.jpg");
    uint64_t before = fingerprint_of(FOLDER);
    write_text("data/a/1.jpg", "longer than it was");
    ck_assert_uint_ne(fingerprint_of(FOLDER), before);
    write_files("a/deep/3.jpg");
    assert_samples(FOLDER, "longer than it was|0 a/deep/2.jpg|0 a/deep/3.jpg|0");
    require(unlink("data/a/1.jpg") == 0 && unlink("data/a/deep/2.jpg") == 0);
    write_files("A/1.jpg");
    assert_samples(FOLDER, "A/1.jpg|0 a/deep/3.jpg|1");
}
END_TEST

START_TEST(a_rewritten_file_that_the_check_passes_over_is_read_as_it_is)
{
    write_files("0000.jpg");
    for (int i = 2; i < 4200; i++)
        require(link("data/0000.jpg", text("data/%04d.jpg", i)) == 0);
    write_files("0001.jpg");
    uint64_t before = fingerprint_of(FOLDER);
    write_text("data/0001.jpg", "rewritten in place");
    dataset_rig rig;
    assert_ok(rig_open(&rig, FOLDER));
    ck_assert_uint_eq(rig.dataset.fingerprint, before); /* so the old index is in use */
    assert_ok(rig_fill(&rig, 1));
    ck_assert_str_eq(rig_sample(&rig), "rewritten in place|0");
    rig_close(&rig);
}
END_TEST

START_TEST(a_change_during_the_run_is_an_error_that_names_the_file)
{
    write_files("1.jpg 2.jpg 3.jpg 4.jpg");
    const struct timespec far_future[] = {{.tv_sec = 4000000000}, {.tv_sec = 4000000000}};
    require(utimensat(AT_FDCWD, "data/4.jpg", far_future, 0) == 0);
    dataset_rig rig;
    assert_ok(rig_open(&rig, FOLDER));
    let_file_times_advance();
    write_text("data/1.jpg", "equal");
    require(unlink("data/2.jpg") == 0 && link("data/3.jpg", "backup") == 0);
    assert_fails(rig_fill(&rig, 0), STOKER_ERROR_IO, "data/1.jpg has changed");
    assert_fails(rig_fill(&rig, 1), STOKER_ERROR_IO, "data/2.jpg: No such file");
    assert_ok(rig_fill(&rig, 2));
    assert_ok(rig_fill(&rig, 3));
    rig_close(&rig);
}
END_TEST

START_TEST(the_fingerprint_survives_a_move_but_not_a_renamed_file)
{
    write_files("a/1.jpg b/2.jpg");
    uint64_t before = fingerprint_of(FOLDER);
    require(rename("data", "moved") == 0);
    ck_assert_uint_eq(fingerprint_of("{type: images, path: moved}"), before);
    require(rename("moved/b/2.jpg", "moved/b/3.jpg") == 0);
    ck_assert_uint_ne(fingerprint_of("{type: images, path: moved}"), before);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, order_and_labels_are_torchvisions);
    tcase_add_loop_test(tests, folders_that_may_not_be_the_classes_draw_a_warning, 0,
                        COUNT_OF(levels));
    tcase_add_test(tests, given_classes_choose_the_folders_and_their_labels);
    tcase_add_test(tests, litter_is_neither_a_sample_nor_a_class);
    tcase_add_test(tests, a_flat_folder_has_no_classes);
    tcase_add_test(tests, loose_images_and_empty_classes_draw_warnings_at_every_open);
    tcase_add_test(tests, links_are_followed_but_not_round_a_loop);
    tcase_add_test(tests, folders_that_all_link_to_each_other_are_refused);
    tcase_add_test(tests, dead_links_are_named_and_their_return_is_noticed);
    tcase_add_test(tests, a_fifo_or_a_huge_file_is_a_bad_sample);
    tcase_add_test(tests, a_wrong_path_is_located_in_the_config);
    tcase_add_test(tests, changes_between_runs_are_picked_up);
    tcase_add_test(tests, a_rewritten_file_that_the_check_passes_over_is_read_as_it_is);
    tcase_add_test(tests, a_change_during_the_run_is_an_error_that_names_the_file);
    tcase_add_test(tests, the_fingerprint_survives_a_move_but_not_a_renamed_file);
}
