/* AutoAugment, with the policies that Cubuk and others learned (arXiv:1805.09501). */
#include "transforms/image/steps/operations.h"

enum { IMAGENET, CIFAR10, SVHN, POLICIES };
enum { PAIRS = 25, BINS = 10 };

typedef struct learned_operation {
    operation op;
    int tenths; /* its probability */
    int bin;
} learned_operation;

// clang-format off
static const learned_operation policies[POLICIES][PAIRS][2] = {
    [IMAGENET] = {
        {{POSTERIZE, 4, 8}, {ROTATE, 6, 9}},          {{SOLARIZE, 6, 5}, {AUTOCONTRAST, 6}},
        {{EQUALIZE, 8}, {EQUALIZE, 6}},               {{POSTERIZE, 6, 7}, {POSTERIZE, 6, 6}},
        {{EQUALIZE, 4}, {SOLARIZE, 2, 4}},            {{EQUALIZE, 4}, {ROTATE, 8, 8}},
        {{SOLARIZE, 6, 3}, {EQUALIZE, 6}},            {{POSTERIZE, 8, 5}, {EQUALIZE, 10}},
        {{ROTATE, 2, 3}, {SOLARIZE, 6, 8}},           {{EQUALIZE, 6}, {POSTERIZE, 4, 6}},
        {{ROTATE, 8, 8}, {SATURATION, 4, 0}},         {{ROTATE, 4, 9}, {EQUALIZE, 6}},
        {{EQUALIZE, 0}, {EQUALIZE, 8}},               {{INVERT, 6}, {EQUALIZE, 10}},
        {{SATURATION, 6, 4}, {CONTRAST, 10, 8}},      {{ROTATE, 8, 8}, {SATURATION, 10, 2}},
        {{SATURATION, 8, 8}, {SOLARIZE, 8, 7}},       {{SHARPNESS, 4, 7}, {INVERT, 6}},
        {{SHEAR_X, 6, 5}, {EQUALIZE, 10}},            {{SATURATION, 4, 0}, {EQUALIZE, 6}},
        {{EQUALIZE, 4}, {SOLARIZE, 2, 4}},            {{SOLARIZE, 6, 5}, {AUTOCONTRAST, 6}},
        {{INVERT, 6}, {EQUALIZE, 10}},                {{SATURATION, 6, 4}, {CONTRAST, 10, 8}},
        {{EQUALIZE, 8}, {EQUALIZE, 6}},
    },
    [CIFAR10] = {
        {{INVERT, 1}, {CONTRAST, 2, 6}},              {{ROTATE, 7, 2}, {SHIFT_X, 3, 9}},
        {{SHARPNESS, 8, 1}, {SHARPNESS, 9, 3}},       {{SHEAR_Y, 5, 8}, {SHIFT_Y, 7, 9}},
        {{AUTOCONTRAST, 5}, {EQUALIZE, 9}},           {{SHEAR_Y, 2, 7}, {POSTERIZE, 3, 7}},
        {{SATURATION, 4, 3}, {BRIGHTNESS, 6, 7}},     {{SHARPNESS, 3, 9}, {BRIGHTNESS, 7, 9}},
        {{EQUALIZE, 6}, {EQUALIZE, 5}},               {{CONTRAST, 6, 7}, {SHARPNESS, 6, 5}},
        {{SATURATION, 7, 7}, {SHIFT_X, 5, 8}},        {{EQUALIZE, 3}, {AUTOCONTRAST, 4}},
        {{SHIFT_Y, 4, 3}, {SHARPNESS, 2, 6}},         {{BRIGHTNESS, 9, 6}, {SATURATION, 2, 8}},
        {{SOLARIZE, 5, 2}, {INVERT, 0}},              {{EQUALIZE, 2}, {AUTOCONTRAST, 6}},
        {{EQUALIZE, 2}, {EQUALIZE, 6}},               {{SATURATION, 9, 9}, {EQUALIZE, 6}},
        {{AUTOCONTRAST, 8}, {SOLARIZE, 2, 8}},        {{BRIGHTNESS, 1, 3}, {SATURATION, 7, 0}},
        {{SOLARIZE, 4, 5}, {AUTOCONTRAST, 9}},        {{SHIFT_Y, 9, 9}, {SHIFT_Y, 7, 9}},
        {{AUTOCONTRAST, 9}, {SOLARIZE, 8, 3}},        {{EQUALIZE, 8}, {INVERT, 1}},
        {{SHIFT_Y, 7, 9}, {AUTOCONTRAST, 9}},
    },
    [SVHN] = {
        {{SHEAR_X, 9, 4}, {INVERT, 2}},               {{SHEAR_Y, 9, 8}, {INVERT, 7}},
        {{EQUALIZE, 6}, {SOLARIZE, 6, 6}},            {{INVERT, 9}, {EQUALIZE, 6}},
        {{EQUALIZE, 6}, {ROTATE, 9, 3}},              {{SHEAR_X, 9, 4}, {AUTOCONTRAST, 8}},
        {{SHEAR_Y, 9, 8}, {INVERT, 4}},               {{SHEAR_Y, 9, 5}, {SOLARIZE, 2, 6}},
        {{INVERT, 9}, {AUTOCONTRAST, 8}},             {{EQUALIZE, 6}, {ROTATE, 9, 3}},
        {{SHEAR_X, 9, 4}, {SOLARIZE, 3, 3}},          {{SHEAR_Y, 8, 8}, {INVERT, 7}},
        {{EQUALIZE, 9}, {SHIFT_Y, 6, 6}},             {{INVERT, 9}, {EQUALIZE, 6}},
        {{CONTRAST, 3, 3}, {ROTATE, 8, 4}},           {{INVERT, 8}, {SHIFT_Y, 0, 2}},
        {{SHEAR_Y, 7, 6}, {SOLARIZE, 4, 8}},          {{INVERT, 6}, {ROTATE, 8, 4}},
        {{SHEAR_Y, 3, 7}, {SHIFT_X, 9, 3}},           {{SHEAR_X, 1, 6}, {INVERT, 6}},
        {{SOLARIZE, 7, 2}, {SHIFT_Y, 6, 7}},          {{SHEAR_Y, 8, 4}, {INVERT, 8}},
        {{SHEAR_X, 7, 9}, {SHIFT_Y, 8, 3}},           {{SHEAR_Y, 8, 5}, {AUTOCONTRAST, 7}},
        {{SHEAR_X, 7, 2}, {INVERT, 1}},
    },
};
// clang-format on

static const option auto_augment_options[] = {
    {"policy", OPTION_CHOICE, IN_STEP(policy.learned_on), "imagenet",
     "the data on which it was learned: `imagenet`, `cifar10` or `svhn`",
     .words = "imagenet|cifar10|svhn"},
    INTERPOLATION_OPTION("nearest"),
    FILL_OPTION("0"),
    P_OPTION("1"),
    {0},
};

static stoker_status apply_auto_augment(const image_step *step, workpiece *work, rng *random,
                                        stoker_error *err)
{
    const learned_operation *pair = policies[step->policy.learned_on][rng_below(random, PAIRS)];
    strengths most = usual_strengths(view_size(&work->view));
    for (const learned_operation *each = pair; each < pair + 2; each++) {
        if ((int)rng_below(random, 10) >= each->tenths)
            continue;
        double amount = binned_amount(each->op, most, each->bin, BINS, random_sign(random));
        TRY(operation_perform(step, work, each->op, amount, random, err));
    }
    return STOKER_OK;
}

const image_step_type auto_augment_steps[] = {
    {{"auto_augment", "torchvision's AutoAugment: one of 25 learned pairs of operations.",
      auto_augment_options, .is_random = true},
     apply_auto_augment,
     configure_fill},
    {{0}},
};
