/* A struct's member as C sees it. Fortran twin: facts.f90. */
#ifndef TESTS_FACTS_H
#define TESTS_FACTS_H

#include <coulomb.h>
#include <stddef.h>

enum { WHOLE = 1, REAL, TEXT, ADDRESS, VIEW };

/* By its address, which tells an array from a pointer. */
#define KIND_OF(member)                                                                            \
    _Generic(&(member), int32_t *: WHOLE, uint32_t *: WHOLE, int64_t *: WHOLE,                     \
             uint64_t *: WHOLE, int32_t(*)[]: WHOLE, double *: REAL, double(*)[]: REAL,            \
             char(*)[]: TEXT, coulomb_view *: VIEW, default: ADDRESS)

#define MEMBER(type, name)                                                                         \
    KIND_OF(((type *)0)->name), sizeof(((type *)0)->name), offsetof(type, name)

#endif
