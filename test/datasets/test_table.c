#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "test/support/array_fixtures.h"
#include "test/support/tar_fixtures.h"

#define TABLE(fields, rest) "{type: table, path: t, fields: {" fields "}, " rest "}"
#define BOTH "x: {from: my_x, as: float}, text: {as: text}"
#define NUMBERED "x: {from: 0, as: float}, text: {from: 1, as: text}"
#define CLEAN "1.5|é, b 1234.25|c"

typedef struct table_case {
    const char *content, *yaml, *samples; /* no samples if it is refused */
    const char *message;
} table_case;

static const char *const clean_spellings[] = {
    "my_x,text\n1.5,\"é, b\"\n1234.25,c\n",
    "\xef\xbb\xbfmy_x,text\r\n1.5,\"é, b\"\r\n1234.25,c",
    "my_x,text\r1.5,\"é, b\"\r\r  \r,\r1234.25,c\r,,\r",
    "sep=;\nmy_x;text\n1,5;é, b\n1.234,25;c\n",
    "my_x\ttext\n15e-1\té, b\n1,234.25\tc\n",
    "my_x|text|\n+1,5|é, b|\n1\u202f234,25|c|\n",
    "A \"title, text\n\nBy,me\n\"TEXT \",z,\"My X\"\n\"é, b\",\"\"\"\",1.5\nc,,1234.25\n",
    "my_x, text\n1.5, \"é, b\"\n1234.25, c \n",
    "my_x,text\n1.5,\"é, b\"\n\xef\xbb\xbfmy_x,text\n1234.25,c\n",
    "my_x  text\n1.5 \"é, b\"\n 1234.25   c\n",
    "{\"my_x\": 1.5, \"text\": \"\\u00e9, b\"} \r\n\n{\"Text\": \"c\", \"my_x\": \"1234.25\"}",
};

static const table_case cases[] = {
    /* No header */
    {"1.5|é, b\n1234.25|c\n", TABLE(NUMBERED, ""), CLEAN},
    {"x,t\n1,a\n", TABLE(NUMBERED, ""), NULL, "t:1: 'x,t' looks like a header"},
    {"x,t\n1,a\n", TABLE(NUMBERED, "header: true"), "1|a"},
    {"title\n1,a\n", TABLE(NUMBERED, "skip_rows: 1"), "1|a"},
    {"1 a\n2 b\n", TABLE(NUMBERED, ""), "1|a 2|b"},
    {"1:a b\n", TABLE(NUMBERED, "separator: ':'"), "1|a b"},
    {"a, b\nc\nd, e\n", TABLE("text: {from: 0, as: text}", ""), "a, b c d, e"},
    {"1,a\n2,b\n", TABLE(BOTH, ""), NULL, "t:1: no column 'my_x' for field 'x' among '1', 'a'"},
    {"1\n", TABLE(NUMBERED, ""), NULL, "reads column 1"},
    {"1,0\na,b\n", TABLE("text: {from: '0', as: text}", ""), "b"},
    {"text,my_x,text\na,1,b\n", TABLE(BOTH, ""), NULL, "2 columns are named 'text'"},
    /* Quotes */
    {"my_x,text\n1,\"a\r\n\"\"b\"\"\"\n2, 5\" nail\n", TABLE(BOTH, ""), "1|a\r\n\"b\" 2| 5\" nail"},
    {"my_x,text\n1,a\n2,\"b\n3,c\n", TABLE(BOTH, ""), NULL, "t:3: a quote is never closed"},
    {"my_x,text\n1,\"a\" b\n", TABLE(BOTH, ""), NULL, "`quotes: false`"},
    {"my_x,text\n1,\"a\" b\n", TABLE(BOTH, "quotes: false"), "1|\"a\" b"},
    {"my_x\ttext\n1\t\"a\"\n2\t\"b\" c\n", TABLE(BOTH, ""), "1|\"a\" 2|\"b\" c"},
    {"my_x|text\n1|\"a\n2|b\"\n", TABLE(BOTH, ""), NULL, "t:2: a quote here either"},
    {"my_x|text\n1|\"a\n2|b\"\n", TABLE(BOTH, "quotes: true"), "1|a\n2|b"},
    {"text\na\n\"\"\n\n\" \"\nb\n", TABLE("text: {as: text}", ""), "a    b"},
    {"\"\"\r\na\r\n\"\"", TABLE("text: {from: 0, as: text}", ""), " a "},
    {"n\n1\n\"\"\n2\n", TABLE("n: {as: int}", ""), "1 ! 2", "t:3: '' in column 'n' is an empty"},
    {"a,b\n\"\",\"\"\n,\nc,d\n", TABLE("a: {as: text}, b: {as: text}", ""), "| c|d"},
    {"my_x,text\n\"\",\"\"\n1,a\n", TABLE(BOTH, ""), "1|a"},
    /* Numbers */
    {"my_x;text\n2;a\n1,234;b\n", TABLE(BOTH, ""), NULL, "t:3: the mark in '1,234' may be"},
    {"my_x;text\n1.234;a\n", TABLE(BOTH, ""), NULL, "set `decimal`"},
    {"my_x;text\n1,234;a\n", TABLE(BOTH, "decimal: point"), "1234|a"},
    {"my_x;text\n1,234;a\n0,500;b\n", TABLE(BOTH, ""), "1.234|a 0.5|b"},
    {"my_x,text\n1.234,a\n\u22122,b\n-inf,c\n", TABLE(BOTH, ""), "1.234|a -2|b -inf|c"},
    {"my_x;text\n1.5;a\n1,5;b\n", TABLE(BOTH, ""), NULL, "'1,5' has a decimal comma, but '1.5'"},
    {"n\n9007199254740993\n12.0\nTRUE\n1.5\n9223372036854775808\n0x10\n-\n.\n1e\n",
     TABLE("n: {as: int}", ""), "9007199254740993 12 1 ! ! ! ! ! !", "t:5: '1.5' in column 'n'"},
    {"n\n0.1\n", TABLE("n: {as: float, dtype: float64}", ""), "0.10000000000000001"},
    {"n\n1\n3000000000\n", TABLE("n: {as: int, dtype: int32}", ""), "1 !", "(int32) can hold"},
    /* Bad rows */
    {"my_x,text\n1,a,b\n2\n,c\nn/a,d\n5,\n", TABLE(BOTH, ""), "! ! ! ! 5|", "t:2: the row has 3"},
    {"my_x,text\n1,5,a\n", TABLE(BOTH, ""), NULL, "no row can be read"},
    {"my_x,text\n", TABLE(BOTH, ""), NULL, "holds no samples"},
    {"", TABLE(BOTH, ""), NULL, "holds no samples"},
    /* Encodings */
    {"my_x,text\n1,a\n2,caf\xe9\n", TABLE(BOTH, ""), NULL, "t:3: column 'text' is not UTF-8; set"},
    {"my_x,text\n1,\x80 caf\xe9\n", TABLE(BOTH, "encoding: windows-1252"), "1|€ café"},
    {"my_x,text\n1,a\n2,\x81\n", TABLE(BOTH, "encoding: cp1252"), NULL, "t:3: the text is not"},
    {"my_x,text,unread\n1,a,\xe9\n", TABLE(BOTH, ""), "1|a"},
    {"{\"text\": \"\xe9\"}", TABLE(BOTH, ""), NULL, "t:1: the line is not UTF-8"},
    {"PK\3\4\xff", TABLE(BOTH, ""), NULL, "spreadsheet"},
    {"cafe\u0301,n\n1,2\n", TABLE("x: {from: caf\u00e9, as: int}", ""), "1"},
    {"text\n\xed\xa0\xbd\n", TABLE("text: {as: text}", ""), NULL, "not UTF-8"},
    {"text\n\xc0\x80\n", TABLE("text: {as: text}", ""), NULL, "not UTF-8"},
    {"text\na\xf0\x9f\x98", TABLE("text: {as: text}", ""), NULL, "not UTF-8"},
    /* JSON Lines */
    {"{\"t\": \"a\\ud83d\"}\n{\"t\": \"\\uDE00\\uD83D\\ud83d\\ude00\\ud83d\\u0041\"}\n"
     "{\"\\udc00\": NaN, \"t\": \"\\\\ud83d\\\\\\ud83d\"}\n{\"t\": \"\\ud83\"}\n{\"t\": \"\\",
     TABLE("t: {as: text}", ""), "a\ufffd \ufffd\ufffd😀\ufffdA \\ud83d\\\ufffd ! !"},
    {"{\"n\": 5, \"x\": NaN, \"big\": [123456789012345678901234567890]}",
     TABLE("n: {as: int}, x: {as: float}", ""), "5|nan"},
    {"{\"a\": {\"b\": 0.1}}\n{\"a.b\": null}\n{\"a\": {\"b\": [1, true]}}\n{\"c\": 1}\n{\"a\"\n",
     TABLE("x: {from: a.b, as: text}", ""), "0.1  [1, true] ! !", "t:4: no key 'a.b'"},
    {"[\n{\"a\": 1}\n]", TABLE("a: {as: int}", "format: jsonl"), NULL, "one JSON array"},
    {"{\"a\": 1}\n{}", TABLE("a: {as: int}", ""), "1 !", "for field 'a' in an empty object"},
    {"{\"A\": {\"b\": 1}, \"a\": {\"b\": 2}}", TABLE("x: {from: a.b, as: int}", ""), "2"},
    /* Classes and arrays */
    {"c\ndog\n cat \nEel\ndog\n", TABLE("c: {as: class}", ""), "2 1 0 2"},
    {"c\ndog\ncat\neel\n", TABLE("c: {as: class, classes: [dog, fox, cat]}", ""), "0 2 !", "'eel'"},
    {"c\n2\n10\n0\n", TABLE("c: {as: class, classes: '{0..11}'}", ""), "2 10 0"},
    {"c\ncafe\u0301\n", TABLE("c: {as: class, classes: [tea, caf\u00e9]}", ""), "1"},
    {"c\na\n", TABLE("c: {as: class, classes: a}", ""), NULL, "expected a list of names"},
    {"{\"c\": [\"dog\", \"cat\"]}\n{\"c\": []}\n{\"c\": [\"eel\", 7]}\n{\"c\": \"cat\"}\n{\"c\": "
     "[[1]]}",
     TABLE("c: {as: classes}", ""), "[0 1 1 0] [0 0 0 0] [1 0 0 1] ! !",
     "t:4: 'cat' in column 'c' is no list"},
    {"n\tc\n1\t['a\"', \"b's\"]\n2\t['\\'\"']\n3\t['e']\n",
     TABLE("c: {as: classes, classes: [\"b's\", 'a\"', \"'\\\"\"], dtype: int32}", ""),
     "[1 1 0] [0 0 1] !", "is not among"},
    {"n,c\n1,b | a\n2,\n3,c|\n", TABLE("c: {as: classes, separator: '|'}", ""),
     "[1 1 0] [0 0 0] [0 0 1]"},
    {"n,c\n1,b a\n2,space\n", TABLE("c: {as: classes, separator: space}", ""), "[1 1 0] [0 0 1]"},
    {"n,c\n1,b\ta\n", TABLE("c: {as: classes, separator: tab}", ""), "[1 1]"},
    {"n,c\n1,a\n", TABLE("c: {as: classes, separator: comma}", ""), NULL, "the separator itself"},
    {"c\n[]\n", TABLE("c: {as: classes}", ""), NULL, "no row names a class"},
    {"c\na\n", TABLE("c: {as: class, separator: '|'}", ""), NULL, "only `as: classes` takes"},
    {"{\"a\": [[1, 2]]}\n{\"a\": []}\n{\"a\": [[3, 4.5], [NaN, 6]]}\n{\"a\": [[1], [2, 3]]}",
     TABLE("a: {as: array}", ""), "[1 2] [] [3 4.5 nan 6] !", "not a rectangular"},
    {"a\n[1 2]\n[1.5 2]\n", TABLE("a: {as: array, dtype: int32}", ""), "[1 2] !", "does not fit"},
    {"a\n[[[[[[[[1]]]]]]]]\n", TABLE("a: {as: array}", ""), NULL, "not a rectangular"},
    /* Options */
    {"a\n1\n", TABLE("a: a", ""), NULL, "test.yaml:1: fields.a: say what it is read as"},
    {"a\n1\n", TABLE(BOTH, "encoding: klingon"), NULL, "unknown encoding"},
    {"a\n1\n", TABLE(BOTH, "separator: '::'"), NULL, "one ASCII character"},
};

#define SOUND "s: {as: audio}"
#define LABEL "c: {as: class}"

static const struct {
    const char *content, *yaml;
    const char *warning; /* NULL if there must be none */
} doubts[] = {
    {"{\"s\": \"a\"}\n{\"s\": \"a\", \"offset\": 2}", TABLE(SOUND, ""),
     "reads the column 'offset'"},
    {"{\"w\": {\"s\": \"a\", \"stop\": 2}}", TABLE("s: {from: w.s, as: audio}", ""), "'stop'"},
    {"{\"s\": \"a\", \"w\": {\"offset\": 2}}", TABLE(SOUND ", o: {from: w.offset, as: int}", "")},
    {"{\"s\": \"a\", \"duration\": 2, \"offset\": null}", TABLE(SOUND, "")},
    {"s,Start Time\na,1\n", TABLE(SOUND, ""), "'Start Time'"},
    {"s\tsegmentBegin\na\t1\n", TABLE("s: {as: bytes}", ""), "'segmentBegin'"},
    {"s,endtime\na,1\n", TABLE("s: {from: 0, as: audio}", "header: true"), "'endtime'"},
    {"s,start,end\na,1,2\n", TABLE(SOUND ", start: {as: float}", ""), "'end'"},
    {"s,offset\na,1\n", TABLE(SOUND ", offset: {as: float}", "")},
    {"s,gender,start_date,ending\na,1,2,3\n", TABLE(SOUND, "")},
    {"s,start\na,1\n", TABLE("s: {as: text}", "")},

    {"{\"c\": [\"a\", \"b\"]}", TABLE(LABEL, ""), "each combination; for an entry for each name"},
    {"n,c\n1,\"['a', 'b']\"\n", TABLE(LABEL, ""), "`as: classes`"},
    {"n,c\n1,a\n2,b\n3,a|b\n", TABLE(LABEL, ""), "`separator: \"|\"`"},
    {"{\"c\": {\"id\": 1}}", TABLE(LABEL, ""), "whole object"},
    {"{\"c\": [\"a\"]}\n{\"c\": [\"b\"]}", TABLE(LABEL, "")},
    {"n,c\n1,dog\n2,hot dog\n", TABLE(LABEL, "")},
    {"{\"c\": [0, 1, 0]}", TABLE("c: {as: classes}", ""), "`as: array`"},
    {"{\"c\": [0, 1]}\n{\"c\": [1]}", TABLE("c: {as: classes}", "")},

    {"c\n0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n", TABLE(LABEL, ""),
     "'2' comes after '11' and has the label 4; for the order of their numbers, set `classes: "
     "\"{0..11}\"`"},
    {"c\nc_9\nc_10\n", TABLE(LABEL, ""), "`classes: \"c_{9..10}\"`"},
    {"c\n-1\n-2\n0.5\n", TABLE(LABEL, ""), "list them under `classes`"},
    {"c\n2_dog\n10_cat\n", TABLE(LABEL, ""), "list them under `classes`"},
    {"{\"c\": [2, 10]}", TABLE("c: {as: classes}", ""), "sorted as text"},
    {"c\n02\n10\n", TABLE(LABEL, "")},
    {"c\n2\n10\nother\n", TABLE(LABEL, "")},
    {"c\n2\n10\n", TABLE("c: {as: class, classes: [10, 2]}", "")},

    {"c\n1\n1.0\n", TABLE(LABEL, ""), "has both"},
    {"c\nКот\nкот\n", TABLE(LABEL, ""), "has both"},
    {"c\n\uac00\n\u1100\u1161\n", TABLE(LABEL, ""), "has both"},
    {"c\ncat\ncat\u200b\n", TABLE(LABEL, ""), "has both"},
    {"c\npêche\npèche\n", TABLE(LABEL, "")},
};

START_TEST(each_doubt_draws_its_warning_at_every_open)
{
    write_text("t", doubts[_i].content);
    for (int open = 0; open < 2; open++) {
        dataset_rig rig;
        assert_ok(rig_open(&rig, doubts[_i].yaml));
        if (doubts[_i].warning)
            assert_contains(rig.log, doubts[_i].warning);
        else
            ck_assert_str_eq(rig.log, "");
        rig_close(&rig);
    }
}
END_TEST

START_TEST(a_file_is_found_however_its_accents_are_spelt)
{
    write_text("t", "f\ncaf\u00e9.jpg\nn\u0303.jpg\n\u00f1\\\uac00\n\u00e4\na\u0308\n");
    write_text("cafe\u0301.jpg", "A");
    write_text("\u00f1.jpg", "B");
    write_text("n\u0303/\uac00", "C");
    write_text("\u00e4", "D");
    write_text("a\u0308", "E");
    assert_samples(TABLE("f: {as: bytes}", ""), "A B C D E");
    write_text("t", "f\n\u00f1/gone.jpg\n");
    assert_samples(TABLE("f: {as: bytes}", ""), "!");
    assert_contains(err.message, "gone.jpg: No such file");
    ck_assert_ptr_null(strstr(err.message, "`root`"));
}
END_TEST

START_TEST(a_mix_refuses_entries_that_stand_for_different_classes)
{
    write_text("1", "{\"c\": [\"a\", \"b\"]}");
    write_text("2", "{\"c\": [\"a\", \"c\"]}");
    assert_refused(
        "{type: mix, datasets: [{type: table, weight: 1, path: '1', fields: {c: {as: classes}}}, "
        "{type: table, weight: 1, path: '2', fields: {c: {as: classes}}}]}",
        STOKER_ERROR_CONFIG, "give them all the same `classes`");
}
END_TEST

#define SOURCE(fields) "{type: table, weight: 1, path: t, fields: {" fields "}}"
#define CLASSES_TO(last) "c: {as: class, classes: '{0.." last "}'}"

START_TEST(a_mix_warns_of_what_it_drops_and_reorders)
{
    write_text("t", "c,n\n2,5\n");
    dataset_rig rig;
    assert_ok(rig_open(&rig, "{type: mix, datasets: [" SOURCE(CLASSES_TO(
                                 "11") ", n: {as: int}") ",\n" SOURCE(CLASSES_TO("10")) "]}"));
    assert_contains(rig.log, "test.yaml:2: datasets.1: this source has no field 'n'");
    assert_contains(rig.log, "`classes: \"{0..11}\"` in every source of the mix, which sorts");
    rig_close(&rig);
    assert_ok(rig_open(&rig, "{type: mix, datasets: [" SOURCE(CLASSES_TO("11")) "," SOURCE(
                                 CLASSES_TO("11")) "]}"));
    ck_assert_str_eq(rig.log, "");
    rig_close(&rig);
}
END_TEST

START_TEST(every_spelling_gives_the_clean_result)
{
    rig_cache_dir = NULL;
    for (size_t i = 0; i < COUNT_OF(clean_spellings); i++) {
        write_text("t", clean_spellings[i]);
        assert_samples(TABLE(BOTH, ""), CLEAN);
        gzip_in_place("t");
        assert_samples(TABLE(BOTH, ""), CLEAN);
    }
}
END_TEST

START_TEST(each_case_gives_its_samples_or_its_message)
{
    const table_case *c = &cases[_i];
    write_text("t", c->content);
    if (c->samples) {
        assert_samples(c->yaml, c->samples);
        assert_samples(c->yaml, c->samples); /* from the kept index */
    } else {
        ck_assert_int_lt(rig_open(&(dataset_rig){0}, c->yaml), 0);
    }
    if (c->message)
        assert_contains(err.message, c->message);
}
END_TEST

START_TEST(files_are_named_from_the_tables_folder_or_from_root)
{
    write_text("data/t.csv", "f\nsub/下載 (1).jpg\nsub\\b.jpg\nc.jpg\n");
    write_text("data/sub/下載 (1).jpg", "A");
    write_text("data/sub/b.jpg", "B");
    write_text("other/c.jpg", "C");
    assert_samples("{type: table, path: data/t.csv, fields: {f: {as: image}}}", "A B !");
    assert_contains(err.message, "t.csv:4: ");
    assert_contains(err.message, "data/c.jpg: No such file or directory (`root`");
    assert_samples("{type: table, path: data/t.csv, root: other, fields: {f: {as: bytes}}}",
                   "! ! C");
}
END_TEST

START_TEST(array_files_are_probed_at_every_open)
{
    write_text("t", "a\n1.npy\n");
    write_npy_file("1.npy", "<i4", "(2,)", (int32_t[]){1, 2}, 8);
    assert_samples(TABLE("a: {as: array}", ""), "[1 2]");
    write_npy_file("1.npy", "<f4", "(3,)", (float[]){1, 2, 0.5F}, 12);
    assert_samples(TABLE("a: {as: array}", ""), "[1 2 0.5]");
    require(unlink("1.npy") == 0);
    assert_refused(TABLE("a: {as: array}", ""), STOKER_ERROR_IO, "1.npy: No such file");
}
END_TEST

START_TEST(tables_of_different_forms_share_their_classes)
{
    write_text("1.csv", "n;c\n0,5;cafe\u0301\n");
    write_text("2.jsonl", "{\"c\": \"ant\", \"n\": 1.5}\n{\"c\": \"Caf\u00e9\", \"n\": 2}\n");
    dataset_rig rig;
    assert_ok(
        rig_open(&rig, "{type: table, path: '?.*', fields: {c: {as: class}, n: {as: float}}}"));
    ck_assert_str_eq(rig_all(&rig), "2|0.5 1|1.5 0|2");
    ck_assert_str_eq(rig.fields[0].class_names[1], "ant");
    assert_contains(rig.log, "has both 'cafe\u0301' and 'Caf\u00e9'");
    rig_close(&rig);
}
END_TEST

START_TEST(classes_that_look_alike_draw_a_warning)
{
    static const char *const others[] = {"CAT", "cat.", "\uff43\uff41\uff34", "cats"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        write_text("t", text("c\ncat\n%s\n", others[i]));
        dataset_rig rig;
        assert_ok(rig_open(&rig, TABLE("c: {as: class}", "")));
        ck_assert_int_eq(strstr(rig.log, "has both") != NULL, strcmp(others[i], "cats") != 0);
        rig_close(&rig);
    }
}
END_TEST

START_TEST(a_table_rewritten_at_once_to_the_same_size_is_read_anew)
{
    for (int n = 0; n < 5; n++) {
        write_text("t", text("n\n%d\n", n));
        assert_samples(TABLE("n: {as: int}", ""), text("%d", n));
    }
}
END_TEST

START_TEST(an_endless_line_and_deep_nesting_are_refused)
{
    write_text("t", "text\n");
    require(truncate("t", 4 * GIB) == 0);
    assert_refused(TABLE("text: {as: text}", ""), STOKER_ERROR_DATA, "t:2: the line is longer");
    static char deep[100000];
    memset(deep, '[', sizeof deep);
    write_file("t", deep, sizeof deep);
    assert_refused(TABLE("text: {as: text}", "format: jsonl"), STOKER_ERROR_DATA, "depth");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_spelling_gives_the_clean_result);
    tcase_add_loop_test(tests, each_case_gives_its_samples_or_its_message, 0, COUNT_OF(cases));
    tcase_add_test(tests, files_are_named_from_the_tables_folder_or_from_root);
    tcase_add_loop_test(tests, each_doubt_draws_its_warning_at_every_open, 0, COUNT_OF(doubts));
    tcase_add_test(tests, a_file_is_found_however_its_accents_are_spelt);
    tcase_add_test(tests, a_mix_refuses_entries_that_stand_for_different_classes);
    tcase_add_test(tests, a_mix_warns_of_what_it_drops_and_reorders);
    tcase_add_test(tests, array_files_are_probed_at_every_open);
    tcase_add_test(tests, tables_of_different_forms_share_their_classes);
    tcase_add_test(tests, classes_that_look_alike_draw_a_warning);
    tcase_add_test(tests, a_table_rewritten_at_once_to_the_same_size_is_read_anew);
    tcase_add_test(tests, an_endless_line_and_deep_nesting_are_refused);
}
