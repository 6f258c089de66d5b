/* What becomes of a mosaic when one of its other samples cannot be read. */
#include <errno.h>
#include <string.h>

#include "test/support/support.h"

enum { SIDE = 8 };

/* The second read is that of the first row's first partner. */
static stoker_status fail_once(void *cause, int64_t index, stoker_sample *sample, stoker_error *e)
{
    static int reads;
    memset(stoker_sample_data(sample, 0), (int)index, SIDE * SIDE * 3);
    if (++reads != 2)
        return STOKER_OK;
    stoker_fail(e, STOKER_ERROR_IO, "cannot read it");
    e->system_errno = *(int *)cause;
    return STOKER_ERROR_IO;
}

START_TEST(a_missing_partner_is_passed_over_but_a_disk_s_error_is_reported)
{
    int cause = _i ? EIO : ENOENT;
    stoker_field field = {sizeof field, "image", STOKER_UINT8, 3, {SIDE, SIDE, 3}};
    stoker_dataset images = {sizeof images, &cause, &field, 1, 12, fail_once};
    stoker_config *config;
    stoker_loader *loader;
    stoker_batch *batch = NULL;
    write_text("c.yaml", "{transforms: {image: [mosaic: 16]}, batch_size: 4, workers: 0}");
    assert_ok(stoker_config_load(&config, "c.yaml", &err));
    assert_ok(stoker_config_set_dataset(config, &images, &err));
    assert_ok(stoker_open(&loader, config, &err));
    if (cause == EIO)
        assert_fails(stoker_next(loader, &batch, &err), STOKER_ERROR_IO, "cannot read it");
    else
        assert_ok(stoker_next(loader, &batch, &err));
    stoker_batch_release(batch);
    stoker_close(loader);
    stoker_config_free(config);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_missing_partner_is_passed_over_but_a_disk_s_error_is_reported, 0,
                        2);
}
