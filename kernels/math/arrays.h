/* The caller's arrays, which hold floats or doubles. */
#ifndef KERNELS_MATH_ARRAYS_H
#define KERNELS_MATH_ARRAYS_H

#include "coulomb_types.h"
#include "kernels/math/formula.h"

#include <float.h>
#include <stddef.h>

/* Reads exactly once, since the client may be writing. */
HOST_DEVICE double array_read(int32_t array_type, const void *array, size_t index) {
    return array_type == COULOMB_FLOAT32 ? ((const volatile float *)array)[index]
                                         : ((const volatile double *)array)[index];
}

/* Returns whether the value fits. If not it stores 0, so that nothing stale stays there. */
HOST_DEVICE bool array_store(int32_t array_type, void *array, size_t index, double value) {
    const bool is_float = array_type == COULOMB_FLOAT32;
    const bool fits = fabs(value) <= (is_float ? (double)FLT_MAX : DBL_MAX);
    if (is_float)
        ((float *)array)[index] = (float)(fits ? value : 0);
    else
        ((double *)array)[index] = fits ? value : 0;
    return fits;
}

#endif
