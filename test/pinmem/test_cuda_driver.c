/* Our declarations of the driver, against the toolkit's header and stub where they are installed.
 */
#include <stdlib.h>
#include <unistd.h>

#include "bench/gpu/trainer_driver.h"
#include "pinmem/cuda_kernel.h"
#include "test/cuda/api.h"
#include "test/support/support.h"

#ifdef HAVE_CUDA_H
/* A name that the header turns into another (cuMemAlloc into cuMemAlloc_v2) is the old ABI. */
#define SPELLING(name) #name
#define CHECK_FUNCTION(name, ...)                                                                  \
    _Static_assert(__builtin_types_compatible_p(cuda_result(__VA_ARGS__), __typeof__(name)),       \
                   #name " has another type in cuda.h");                                           \
    _Static_assert(sizeof #name == sizeof SPELLING(name), #name " has another name in cuda.h");
TRAINER_FUNCTIONS(CHECK_FUNCTION)

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs);
#define CHECK_ERROR(number, name, meaning) SAME(number, CUDA_ERROR_##name)
CUDA_ERRORS(CHECK_ERROR)

START_TEST(constants_are_those_of_the_toolkit)
{
    ck_assert_int_eq(CUDA_OK, CUDA_SUCCESS);
    ck_assert_int_eq(CUDA_DEINITIALIZED, CUDA_ERROR_DEINITIALIZED);
    ck_assert_int_eq(CUDA_NOT_READY, CUDA_ERROR_NOT_READY);
    ck_assert_int_eq(CUDA_CAPTURE_IMPLICIT, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    ck_assert_int_eq(CUDA_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE);
    ck_assert_int_eq(CUDA_PORTABLE, CU_MEMHOSTALLOC_PORTABLE);
    ck_assert_int_eq(CUDA_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
    ck_assert_int_eq(CUDA_EVENT_BLOCKING, CU_EVENT_BLOCKING_SYNC);
    ck_assert_int_eq(CUDA_EVENT_NO_TIMING, CU_EVENT_DISABLE_TIMING);
    ck_assert_int_eq(CUDA_CAPTURE_NONE, CU_STREAM_CAPTURE_STATUS_NONE);
    ck_assert_int_eq(CUDA_CAPTURE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL);
    ck_assert_int_eq(CUDA_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
    ck_assert_int_eq(CUDA_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    ck_assert_int_eq(CUDA_MEMORY_PINNED, CU_MEMORYTYPE_HOST);
    ck_assert_ptr_eq(CUDA_LEGACY_STREAM, CU_STREAM_LEGACY);
    ck_assert_ptr_eq(CUDA_PER_THREAD_STREAM, CU_STREAM_PER_THREAD);
#if CUDA_VERSION >= 12020
    ck_assert_int_eq(CUDA_ATTRIBUTE_HOST_NUMA_ID, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);
#endif
}
END_TEST
#endif

START_TEST(the_stub_has_every_symbol_and_counts_as_no_driver)
{
    trainer_driver everything;
    cuda_driver driver;
    void *stub = dlopen(CUDA_STUB, RTLD_NOW);
    ck_assert(stub && trainer_driver_find(&everything, stub));
    assert_ok(cuda_driver_load(&driver, &err));
    assert_fails(CUDA_CALL(&driver, &err, cuInit, 0), STOKER_ERROR_DEVICE, "toolkit's stub");
}
END_TEST

START_TEST(the_toolkit_s_assembler_accepts_the_kernel)
{
    write_text("finish.ptx", cuda_finish_ptx);
    ck_assert_int_eq(system(CUDA_PTXAS " --warning-as-error --gpu-name sm_90 finish.ptx"), 0);
}
END_TEST

START_TEST(errors_name_the_function_and_the_cause)
{
    assert_ok(cuda_check(CUDA_OK, "cuInit", &err));
    assert_fails(cuda_check(2, "cuMemAlloc_v2", &err), STOKER_ERROR_DEVICE,
                 "cuMemAlloc_v2 gave CUDA_ERROR_OUT_OF_MEMORY");
    assert_fails(cuda_check(12345, "cuInit", &err), STOKER_ERROR_DEVICE,
                 "cuInit gave CUDA error 12345");
}
END_TEST

void add_tests(TCase *tests)
{
#ifdef HAVE_CUDA_H
    tcase_add_test(tests, constants_are_those_of_the_toolkit);
#endif
    if (access(CUDA_STUB, R_OK) == 0)
        tcase_add_test(tests, the_stub_has_every_symbol_and_counts_as_no_driver);
    if (access(CUDA_PTXAS, X_OK) == 0)
        tcase_add_test(tests, the_toolkit_s_assembler_accepts_the_kernel);
    tcase_add_test(tests, errors_name_the_function_and_the_cause);
}
