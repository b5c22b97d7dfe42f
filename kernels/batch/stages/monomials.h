/* A site's moments along the reciprocal vectors, and a potential's derivatives by the fractional
 * coordinates. Both have an entry for each monomial x^a y^b z^c, and the site's energy is the sum
 * of their products. */
#ifndef KERNELS_BATCH_STAGES_MONOMIALS_H
#define KERNELS_BATCH_STAGES_MONOMIALS_H

#include "kernels/batch/stages/frame.h"
#include "kernels/math/multipoles/pair.h"

HOST_DEVICE int monomial(int a, int b, int c) {
    return MONOMIALS(a + b + c - 1) + (b + c) * (b + c + 1) / 2 + c;
}

/* The product of two coordinates. */
HOST_DEVICE int monomial_of(int first, int second) {
    return monomial((first == 0) + (second == 0), (first == 1) + (second == 1),
                    (first == 2) + (second == 2));
}

template <int degree, typename visitor>
HOST_DEVICE void for_monomials(visitor visit) {
    UNROLLED
    for (int a = 0; a <= degree; a++) {
        UNROLLED
        for (int b = 0; b <= degree; b++) {
            UNROLLED
            for (int c = 0; c <= degree; c++)
                if (a + b + c <= degree)
                    visit(a, b, c);
        }
    }
}

template <int rank, typename number>
HOST_DEVICE void take_moments(const number *source, const number reciprocal[9], number *moment) {
    moment[0] = source[SOURCE_CHARGE];
    UNROLLED
    for (int a = 0; a < 3; a++) {
        if constexpr (rank > 0)
            moment[1 + a] = dot(source + SOURCE_DIPOLE, reciprocal + 3 * a);
        if constexpr (rank > 1) {
            number turned[3];
            tensor_times(source + SOURCE_QUADRUPOLE, reciprocal + 3 * a, turned);
            UNROLLED
            for (int b = a; b < 3; b++)
                moment[monomial_of(a, b)] = dot(turned, reciprocal + 3 * b) * (a == b ? 1 : 2);
        }
    }
}

/* Sets the force, the potential, and as many of its derivatives as the rank. */
template <int rank, typename number>
HOST_DEVICE void take_effect(const number *moment, const number *derivative,
                             const number reciprocal[9], number *effect) {
    number pull[3] = {0, 0, 0};
    for_monomials<rank>([&](int a, int b, int c) {
        const number own = moment[monomial(a, b, c)];
        pull[0] -= own * derivative[monomial(a + 1, b, c)];
        pull[1] -= own * derivative[monomial(a, b + 1, c)];
        pull[2] -= own * derivative[monomial(a, b, c + 1)];
    });
    transform(pull, reciprocal, effect + EFFECT_FORCE);
    effect[EFFECT_POTENTIAL] = derivative[0];
    if constexpr (rank > 0)
        transform(derivative + 1, reciprocal, effect + EFFECT_GRADIENT);
    if constexpr (rank > 1) {
        UNROLLED
        for (int a = 0; a < 3; a++) {
            const number row[3] = {derivative[monomial_of(a, 0)], derivative[monomial_of(a, 1)],
                                   derivative[monomial_of(a, 2)]};
            number turned[3];
            transform(row, reciprocal, turned);
            add_outer((number)1, reciprocal + 3 * a, turned, effect + EFFECT_HESSIAN);
        }
    }
}

#endif
