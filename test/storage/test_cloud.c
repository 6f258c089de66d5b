/* The renewal of credentials, and huggingface_hub's cache. test/oracle/cloud has the rest. */
#include <stdlib.h>

#include "base/system/clock.h"
#include "storage/cloud/credentials/credential.h"
#include "storage/cloud/hub/model.h"
#include "storage/object.h"
#include "test/support/support.h"

typedef struct issuer {
    int asked;
    bool is_down;
} issuer;

static stoker_status issue(void *user, credential *out, stoker_error *error)
{
    issuer *i = user;
    i->asked++;
    if (i->is_down)
        return FAIL(error, STOKER_ERROR_CONFIG, "it is down");
    out->expires = wall_clock() + 3600 * SECOND;
    return credential_fill(out, NULL, NULL, text("token %d", i->asked), error);
}

static void let_pass(kept_credential *k, int64_t minutes)
{
    k->found_at -= minutes * 60 * SECOND;
    k->next_try -= minutes * 60 * SECOND;
    k->now.expires -= minutes * 60 * SECOND;
}

START_TEST(a_credential_is_renewed_early_and_outlasts_a_failure)
{
    issuer i = {0};
    kept_credential k = {0};
    assert_ok(credential_refresh(&k, issue, &i, &err));
    let_pass(&k, 45);
    assert_ok(credential_refresh(&k, issue, &i, &err));
    ck_assert_str_eq(k.now.token, "token 1");
    let_pass(&k, 11);
    assert_ok(credential_refresh(&k, issue, &i, &err));
    ck_assert_str_eq(k.now.token, "token 2");

    i.is_down = true;
    let_pass(&k, 56);
    for (int request = 0; request < 100; request++)
        assert_ok(credential_refresh(&k, issue, &i, &err));
    ck_assert_int_eq(i.asked, 3);
    let_pass(&k, 5);
    assert_fails(credential_refresh(&k, issue, &i, &err), STOKER_ERROR_UNAVAILABLE, "it is down");

    i.is_down = false;
    let_pass(&k, 1);
    assert_ok(credential_refresh(&k, issue, &i, &err));
    ck_assert_str_eq(k.now.token, "token 5");
}
END_TEST

START_TEST(a_models_file_comes_from_the_users_cache_or_else_the_hub)
{
    char path[PATH_MAX];
    setenv("HF_HOME", "home", 1);
    setenv("HF_HUB_OFFLINE", "1", 1);
    write_text("home/hub/models--o--n/refs/main", "abc");
    write_text("home/hub/models--o--n/snapshots/abc/t.json", "{}");
    assert_ok(hub_model_locate("o/n", "t.json", path, &err));
    ck_assert_str_eq(path, "home/hub/models--o--n/snapshots/abc/t.json");
    assert_ok(hub_model_locate("o/n@abc", "t.json", path, &err));
    assert_fails(hub_model_locate("o/n@v2", "t.json", path, &err), STOKER_ERROR_CONFIG, "OFFLINE");

    unsetenv("HF_HUB_OFFLINE");
    assert_ok(hub_model_locate("gpt2@a/b", "t.json", path, &err));
    ck_assert_str_eq(path, "hf://gpt2@a%2Fb/t.json");
    ck_assert(hub_is_model_name("gpt2") && hub_is_model_name("o/n@v2"));
    ck_assert(!hub_is_model_name("./n") && !hub_is_model_name("a/b/c") && !hub_is_model_name("/n"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_credential_is_renewed_early_and_outlasts_a_failure);
    tcase_add_test(tests, a_models_file_comes_from_the_users_cache_or_else_the_hub);
}
