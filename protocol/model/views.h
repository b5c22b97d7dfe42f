/* Moves rows between the caller's views and the engine's packed arrays. Valid in C and CUDA, and
 * for either's memory. */
#ifndef PROTOCOL_MODEL_VIEWS_H
#define PROTOCOL_MODEL_VIEWS_H

#include "protocol/model/arrays.h"

#include <math.h>

#ifdef __CUDACC__
#define ROW_FUNCTION __device__ __forceinline__
#define ADD_TO(place, value) atomicAdd(place, value) /* other streams may be adding too */
#else
#define ROW_FUNCTION static inline
#define ADD_TO(place, value) (*(place) += (value))
#endif

/* COULOMB_FIXED64 counts units of the inverse of the first. The second is what it holds, less what
 * rounding to a float may add. */
#define FIXED_POINT_SCALE 0x1p32
#define FIXED_POINT_LIMIT (0x1p31 - 0x1p8)

#define FAIL_INDEX_MAP(why, row)                                                                   \
    FAIL(why, COULOMB_E_INVALID,                                                                   \
         "row %d of the index map is out of range, or names the same atom as another row", row)

typedef struct array_move {
    coulomb_view theirs; /* checked, and with its strides filled in */
    void *ours;
    int32_t rows;
    int16_t width;
    bool is_mapped; /* its rows follow the index map */
} array_move;

enum { MOST_MOVES = 12 };

/* All of a step's inputs, or all of its outputs. */
typedef struct array_moves {
    int count;
    int32_t array_type; /* of our arrays */
    array_move of[MOST_MOVES];
} array_moves;

ROW_FUNCTION double element_at(int32_t type, const void *array, int64_t place) {
    return type == COULOMB_FLOAT32 ? ((const float *)array)[place] : ((const double *)array)[place];
}

ROW_FUNCTION void store_element(int32_t type, bool adds, void *array, int64_t place, double value) {
#define STORE(element, converted)                                                                  \
    (adds ? ADD_TO((element *)array + place, converted) : (((element *)array)[place] = (converted)))
    if (type == COULOMB_FLOAT32)
        STORE(float, (float)value);
    else if (type == COULOMB_FLOAT64)
        STORE(double, value);
    else /* unsigned, so that the caller's sum may wrap round */
        STORE(unsigned long long, (unsigned long long)llrint(FIXED_POINT_SCALE * value));
#undef STORE
}

/* These two take a row of the views, and the atom that the index map puts there. */

ROW_FUNCTION void import_row(const array_moves *moves, int row, int atom) {
    for (const array_move *move = moves->of; move < moves->of + moves->count; move++) {
        const coulomb_view view = move->theirs;
        const int64_t first = (int64_t)(move->is_mapped ? atom : row) * move->width;
        for (int c = 0; c < move->width && row < move->rows; c++)
            store_element(
                moves->array_type, false, move->ours, first + c,
                element_at(view.type, view.data, row * view.row_stride + c * view.column_stride));
    }
}

ROW_FUNCTION void export_row(const array_moves *moves, int row, int atom) {
    for (const array_move *move = moves->of; move < moves->of + moves->count; move++) {
        const coulomb_view view = move->theirs;
        const int64_t first = (int64_t)(move->is_mapped ? atom : row) * move->width;
        for (int c = 0; c < move->width && row < move->rows; c++)
            store_element(view.type, view.flags & COULOMB_VIEW_ADD, view.data,
                          row * view.row_stride + c * view.column_stride,
                          element_at(moves->array_type, move->ours, first + c));
    }
}

ROW_FUNCTION int moves_most_rows(const array_moves *moves) {
    int rows = 0;
    for (int n = 0; n < moves->count; n++)
        rows = moves->of[n].rows > rows ? moves->of[n].rows : rows;
    return rows;
}

#endif
