/* A Feistel network over a grid: each round moves every cell along its row, or its column, by an
 * amount that the other coordinate picks. A cell that lands past the end goes round again. */
#include "loader/order/permutation.h"

#include "base/random.h"
#include "base/sizes.h"

/* Cells go through a round together, so that their multiplications overlap. */
enum { CELLS_AT_ONCE = 16 };

typedef struct grid_cell {
    uint64_t row, column;
} grid_cell;

permutation permutation_make(int64_t length, uint64_t key)
{
    /* A power of two near the square root. Being even, it allows odd permutations too. */
    int bits = 64 - __builtin_clzll((uint64_t)length);
    uint64_t columns = (uint64_t)1 << max_i64(bits / 2, 1);
    /* On a small grid, cells often share a line and so move together: it needs more rounds. */
    int round_pairs = length < 256 ? 12 : length < 4096 ? 6 : 3;
    return (permutation){length, divide_up(length, (int64_t)columns), columns, key, round_pairs};
}

static inline uint64_t shifted(uint64_t coordinate, uint64_t size, uint64_t keyed_other)
{
    coordinate += scale_bits(mix_bits(keyed_other), size);
    return coordinate >= size ? coordinate - size : coordinate;
}

static inline void scramble(const permutation *p, grid_cell *cells, int count)
{
    rng keys = {p->key};
    for (int pair = 0; pair < p->round_pairs; pair++) {
        uint64_t row_key = rng_bits(&keys), column_key = rng_bits(&keys);
        for (int i = 0; i < count; i++)
            cells[i].row = shifted(cells[i].row, p->rows, cells[i].column + row_key);
        for (int i = 0; i < count; i++)
            cells[i].column = shifted(cells[i].column, p->columns, cells[i].row + column_key);
    }
}

static uint64_t number_of(const permutation *p, grid_cell cell)
{
    return cell.row * p->columns + cell.column;
}

void permutation_fill(const permutation *p, int64_t first, int64_t count, int64_t *out)
{
    int column_bits = __builtin_ctzll(p->columns);
    for (int64_t done = 0; done < count; done += CELLS_AT_ONCE) {
        grid_cell cells[CELLS_AT_ONCE];
        int used = (int)min_i64(count - done, CELLS_AT_ONCE);
        for (int i = 0; i < used; i++) {
            uint64_t position = first + done + i;
            cells[i] = (grid_cell){position >> column_bits, position & (p->columns - 1)};
        }
        scramble(p, cells, used);
        for (int i = 0; i < used; i++) {
            while (number_of(p, cells[i]) >= p->length)
                scramble(p, &cells[i], 1);
            out[done + i] = (int64_t)number_of(p, cells[i]);
        }
    }
}
