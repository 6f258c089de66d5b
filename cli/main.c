/* The stoker command: finds the subcommand and runs it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static int run_options(int argc, char **argv)
{
    stoker_error err;
    if (argc > 0)
        return report_usage("options takes no arguments, such as '%s'", argv[0]);
    return stoker_write_reference(write_to_stdout, NULL, &err) == STOKER_OK ? 0
                                                                            : report_error(&err);
}

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *arguments, *help;
} commands[] = {
    {"bench", run_bench,
     "CONFIG [key=value...] [--seconds S] [--step-ms MS]\n"
     "               [--epochs N] [--warmup-epochs N] [--trace FILE] [--json]",
     "Measures throughput for S seconds (5) after a warm-up, across epochs.\n"
     "      --epochs measures N whole epochs instead, from the first batch on.\n"
     "      --step-ms sleeps after each batch, in place of a training step.\n"
     "      --warmup-epochs lets N whole epochs pass first, to fill the caches.\n"
     "      --trace writes a timeline that Perfetto opens."},
    {"dump", run_dump,
     "CONFIG [key=value...] [--batches N] [--step-ms MS] [--out DIR]\n"
     "              [--resume FILE] [--save-state FILE]",
     "Prints `epoch step rows digest` for each batch, to the epoch's end or for N\n"
     "      batches across epochs. --out writes DIR/000000/<field>.npy and so on."},
    {"init", run_init, "PATH_OR_URL", "Looks at some data, and prints a config that reads it."},
    {"check", run_check, "CONFIG|PATH_OR_URL [key=value...] [--json]",
     "Opens the config and describes its batches, then reads every sample, counts\n"
     "      the classes and lists the bad samples."},
    {"preview", run_preview, "CONFIG [key=value...] --out FILE.png [--field NAME] [--plain]",
     "Draws the first batch's images, as the model will see them, on one sheet."},
    {"index", run_index, "CONFIG [key=value...] --out FILE",
     "Writes an index to publish beside the data, for `dataset.index`."},
    {"tokenize", run_tokenize,
     "CONFIG [key=value...] --out PREFIX [--field NAME]\n"
     "                  [--dtype uint16|int32]",
     "Writes the token field as Megatron's PREFIX.bin and PREFIX.idx, in the\n"
     "      dataset's order. Run it again to go on after a kill."},
    {"doctor", run_doctor, "[URL]",
     "Reports CPUs, memory limits, NUMA, the GPU, the pin modes that work and the\n"
     "      formats built in. For a URL: whether it can be read, as whom, and how fast."},
    {"options", run_options, "", "Prints every key that a config can hold."},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_help(FILE *out)
{
    fputs("stoker keeps a training loop fed.\n\nUsage:\n", out);
    for (const struct command *c = commands; c < commands + COMMAND_COUNT; c++)
        fprintf(out, "  stoker %s%s%s\n      %s\n", c->name, c->arguments[0] ? " " : "",
                c->arguments, c->help);
    fputs("  stoker --help | --version\n\n"
          "CONFIG is a YAML or JSON file, and key=value overrides it: batch_size=64,\n"
          "dataset.path=data/val. The exit status is 0, 1 for a failure, or 2 for wrong\n"
          "usage or a wrong config.\n",
          out);
}

static bool asks_for_help(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return strcmp(argv[1], "help") == 0;
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (asks_for_help(argc, argv)) {
        print_help(stdout);
        return 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("stoker %s\n", stoker_version());
        return 0;
    }
    for (const struct command *c = commands; c < commands + COMMAND_COUNT; c++)
        if (strcmp(argv[1], c->name) == 0)
            return c->run(argc - 2, argv + 2);
    return report_usage("unknown command '%s'", argv[1]);
}

int main(int argc, char **argv)
{
    int status = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
        fprintf(stderr, "stoker: cannot write the output: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    return status;
}
