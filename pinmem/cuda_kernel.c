#include "pinmem/cuda_kernel.h"

#include "base/error.h"
#include "base/sizes.h"

enum { BLOCK_THREADS = 256, PIXELS_PER_THREAD = 8, MAX_GRID_HEIGHT = 65535 };

/* The numbers that the text below spells out. */
#define LIES_AT(member, offset) _Static_assert(offsetof(finish_job, member) == (offset), #member)
LIES_AT(levels, 0);
LIES_AT(values, 8);
LIES_AT(indices, 16);
LIES_AT(pixels, 32);
LIES_AT(ending.dtype, 40);
LIES_AT(ending.channels, 44);
LIES_AT(ending.channels_first, 48);
LIES_AT(ending.images_per_row, 52);
LIES_AT(ending.scale, 56);
LIES_AT(ending.bias, 68);
_Static_assert(sizeof(finish_job) == 80 && STOKER_FLOAT16 == 10 && STOKER_FLOAT32 == 12, "PTX");

/* The grid's x is the image, and its y shares out that image's pixels. The explicit rounding keeps
 * the driver from fusing the multiplication with the addition, which would change the last bit. */
const char cuda_finish_ptx[] =
    ".version 6.3\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry finish(.param .align 8 .b8 job[80])\n"
    "{\n"
    "    .reg .u64 %levels, %values, %index, %pixels, %start, %pixel, %stride, %width;\n"
    "    .reg .u64 %pixel_step, %channel_step, %from, %place, %to, %terms;\n"
    "    .reg .u32 %dtype, %channels, %first, %image, %row, %c, %a, %b, %threads;\n"
    "    .reg .f32 %x, %scale, %bias;\n"
    "    .reg .b16 %half;\n"
    "    .reg .pred %is_padding, %is_float32, %is_float16, %is_planar, %go;\n"

    "    ld.param.u64 %levels, [job];\n"
    "    ld.param.u64 %values, [job + 8];\n"
    "    ld.param.u64 %index, [job + 16];\n"
    "    ld.param.u64 %pixels, [job + 32];\n"
    "    ld.param.u32 %dtype, [job + 40];\n"
    "    ld.param.u32 %channels, [job + 44];\n"
    "    ld.param.u32 %first, [job + 48];\n"
    "    ld.param.u32 %row, [job + 52];\n"
    "    cvta.to.global.u64 %levels, %levels;\n"
    "    cvta.to.global.u64 %values, %values;\n"
    "    cvta.to.global.u64 %index, %index;\n"
    "    setp.eq.u32 %is_float32, %dtype, 12;\n"
    "    setp.eq.u32 %is_float16, %dtype, 10;\n"
    "    setp.ne.u32 %is_planar, %first, 0;\n"
    "    cvt.u64.u32 %width, %channels;\n"
    "    selp.u64 %pixel_step, 1, %width, %is_planar;\n"
    "    selp.u64 %channel_step, %pixels, 1, %is_planar;\n"

    /* Which image is this, and is its row padding? */
    "    mov.u32 %image, %ctaid.x;\n"
    "    div.u32 %row, %image, %row;\n"
    "    mad.wide.u32 %index, %row, 8, %index;\n"
    "    ld.global.nc.u64 %index, [%index];\n"
    "    setp.eq.s64 %is_padding, %index, -1;\n"
    "    mul.wide.u32 %start, %image, %channels;\n"
    "    mul.lo.u64 %start, %start, %pixels;\n"

    /* This thread's first pixel, and the step to its next. */
    "    mov.u32 %threads, %ntid.x;\n"
    "    mov.u32 %a, %ctaid.y;\n"
    "    mov.u32 %b, %tid.x;\n"
    "    mad.lo.u32 %a, %a, %threads, %b;\n"
    "    cvt.u64.u32 %pixel, %a;\n"
    "    mov.u32 %a, %nctaid.y;\n"
    "    mul.wide.u32 %stride, %a, %threads;\n"

    "next_pixel:\n"
    "    setp.lt.u64 %go, %pixel, %pixels;\n"
    "    @!%go ret;\n"
    "    mad.lo.u64 %from, %pixel, %width, %start;\n"
    "    add.u64 %from, %from, %levels;\n"
    "    mad.lo.u64 %place, %pixel, %pixel_step, %start;\n"
    "    mov.u64 %terms, job;\n"
    "    mov.u32 %c, 0;\n"

    "next_channel:\n"
    "    ld.global.nc.u8 %a, [%from];\n"
    "    ld.param.f32 %scale, [%terms + 56];\n"
    "    ld.param.f32 %bias, [%terms + 68];\n"
    "    cvt.rn.f32.u32 %x, %a;\n"
    "    mul.rn.f32 %x, %x, %scale;\n"
    "    add.rn.f32 %x, %x, %bias;\n"
    "    @%is_padding mov.f32 %x, 0f00000000;\n"

    /* As bfloat16, which older GPUs cannot convert to, and then as float16. */
    "    mov.b32 %a, %x;\n"
    "    bfe.u32 %b, %a, 16, 1;\n"
    "    add.u32 %a, %a, %b;\n"
    "    add.u32 %a, %a, 0x7fff;\n"
    "    shr.u32 %a, %a, 16;\n"
    "    cvt.u16.u32 %half, %a;\n"
    "    @%is_float16 cvt.rn.f16.f32 %half, %x;\n"

    "    @%is_float32 mad.lo.u64 %to, %place, 4, %values;\n"
    "    @%is_float32 st.global.f32 [%to], %x;\n"
    "    @!%is_float32 mad.lo.u64 %to, %place, 2, %values;\n"
    "    @!%is_float32 st.global.b16 [%to], %half;\n"

    "    add.u64 %from, %from, 1;\n"
    "    add.u64 %place, %place, %channel_step;\n"
    "    add.u64 %terms, %terms, 4;\n"
    "    add.u32 %c, %c, 1;\n"
    "    setp.lt.u32 %go, %c, %channels;\n"
    "    @%go bra next_channel;\n"
    "    add.u64 %pixel, %pixel, %stride;\n"
    "    bra next_pixel;\n"
    "}\n";

stoker_status cuda_kernel_run(const cuda_driver *driver, cuda_module module, finish_job job,
                              cuda_stream stream, stoker_error *err)
{
    cuda_kernel kernel;
    int64_t images = job.rows * job.ending.images_per_row;
    int64_t blocks =
        clamp_i64(divide_up(job.pixels, BLOCK_THREADS * PIXELS_PER_THREAD), 1, MAX_GRID_HEIGHT);
    if (images > INT32_MAX)
        return FAIL(err, STOKER_ERROR_DEVICE, "a batch has too many images for `finish: device`");
    TRY(CUDA_CALL(driver, err, cuModuleGetFunction, &kernel, module, "finish"));
    return CUDA_CALL(driver, err, cuLaunchKernel, kernel, (unsigned)images, (unsigned)blocks, 1,
                     BLOCK_THREADS, 1, 1, 0, stream, (void *[]){&job}, NULL);
}
