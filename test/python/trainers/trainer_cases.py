"""The sizes that the ranks and the tests agree on."""

SAMPLES, BATCH, EPOCHS = 16, 2, 3
STEPS = SAMPLES // BATCH // 2  # in an epoch
STOPS = STEPS + 2, 2 * STEPS  # in the middle of the second epoch, and at its end
EVALUATED = 5, 7, 8  # the last step leaves a rank with no sample, with fewer, and with as many
