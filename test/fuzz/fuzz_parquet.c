/* Reads every row of every leaf, and checks what column_format.h promises of them. */
#include "datasets/columns/column_format.h"
#include "test/fuzz/dataset_driver.h"

/* Larger chunks are within the limits, but would take the fuzzer's time. */
enum { LARGEST_CHUNK = 1 << 20, MOST_ROWS = 300, MOST_CHUNKS = 64 };

static volatile uint8_t sink;

static void touch(const void *data, size_t size)
{
    if (size > 0)
        sink = ((const uint8_t *)data)[0] ^ ((const uint8_t *)data)[size - 1];
}

static void check_row(const schema_node *leaf, const leaf_row *row)
{
    int64_t values = 0;
    if (row->entry_count < 1 || (leaf->list_depth == 0 && row->entry_count != 1))
        abort();
    for (int64_t i = 0; i < row->entry_count; i++) {
        int definition = row->definitions ? row->definitions[i] : leaf->defined_at;
        int repetition = row->repetitions ? row->repetitions[i] : i > 0;
        if (definition > leaf->defined_at || repetition > leaf->list_depth || !repetition != !i)
            abort();
        values += definition == leaf->defined_at;
    }
    if (values != row->value_count)
        abort();
    if (leaf->type == NODE_NUMBER)
        touch(row->numbers, (size_t)values * stoker_dtype_size(row->dtype));
    for (int64_t i = 0; (leaf->type == NODE_TEXT || leaf->type == NODE_BYTES) && i < values; i++)
        touch(row->texts[i].data, row->texts[i].size);
}

static void read_chunk(void *footer, void *reader, chunk_address chunk)
{
    stoker_error err;
    buffer place = {0};
    chunk_facts facts = {.statistics.null_count = -1};
    if (parquet_format.chunk(footer, chunk.leaf, &facts, &place, &err) == STOKER_OK &&
        facts.unpacked_bytes <= LARGEST_CHUNK) {
        chunk.place = (span){place.data, place.size};
        parquet_format.expect_rows(&chunk, 0, chunk.row_count);
        for (int64_t i = 0; i < chunk.row_count; i += 1 + chunk.row_count / MOST_ROWS) {
            leaf_row row = {0};
            if (parquet_format.read_row(reader, &chunk, i, &row, &err) == STOKER_OK)
                check_row(chunk.leaf, &row);
        }
    }
    buffer_free(&place);
}

static void read_groups(const data_file *file, void *footer, const column_schema *schema,
                        int64_t group_count)
{
    open_files files = {0};
    open_files_share(&files);
    /* With no cache each page is an allocation of its own, whose ends the sanitizer guards. */
    void *reader = parquet_format.new_reader(&(reader_setup){.open_files = &files});
    chunk_address chunk = {file};
    for (int64_t group = 0; group < group_count; group++) {
        if (parquet_format.next_group(footer, &chunk.row_count, NULL) != STOKER_OK)
            break;
        for (int i = 0; i < schema_count(schema) && chunk.number < MOST_CHUNKS; i++) {
            chunk.leaf = schema_at(schema, i);
            if (node_is_leaf(chunk.leaf) && chunk.leaf->type != NODE_UNSUPPORTED) {
                read_chunk(footer, reader, chunk);
                chunk.number++;
            }
        }
    }
    parquet_format.free_reader(reader);
    open_files_close_all(&files);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    short_text path = scratch_path("data.parquet");
    write_whole(path.text, data, size);
    open_object object;
    object_info info;
    if (object_open(path.text, &object, &info, NULL) != STOKER_OK)
        abort();
    data_file file = {.path = path.text, .name = "", .size = info.size, .version = info.version};
    column_schema schema = {0};
    void *footer = NULL;
    int64_t group_count;
    stoker_error err;
    if (parquet_format.open_footer(&file, &object, &schema, &footer, &group_count, &err) == 0) {
        span features = parquet_format.metadata(footer, "huggingface");
        touch(features.data, features.size);
        read_groups(&file, footer, &schema, group_count);
    }
    if (footer)
        parquet_format.close_footer(footer);
    schema_free(&schema);
    object_close(&object);
    return 0;
}
