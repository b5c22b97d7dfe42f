/* A NonbondedForce's exceptions, on the host and on the GPU. The engine only excludes their pairs,
 * since an exception has a charge product of its own and by default takes no periodic image. */
#ifndef COULOMB_OPENMM_EXCEPTIONS_H
#define COULOMB_OPENMM_EXCEPTIONS_H

#include <cmath>
#include <coulomb.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

namespace coulombd {

struct Exception {
    int32_t particle[2];
    double charge_product, sigma, epsilon;
};

struct Exceptions {
    double cell[3][3]; /* reduced, as OpenMM keeps it */
    bool is_periodic;
    int acting_count;
    const Exception *acting; /* those that are more than an exclusion */

    /* With Ewald's sum: every exception's pair, and what the meshes hold of each particle. */
    int pair_count;
    const int32_t *pairs;
    const double *charges, *c6_roots; /* the roots only with LJPME */
    double alpha, vdw_alpha;

    ANYWHERE int terms() const {
        return acting_count + pair_count;
    }
};

template <class Real>
ANYWHERE Real squared_length(const Real d[3]) {
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}

/* OpenMM's periodic image. It is the nearest if it is shorter than half of the least width. */
template <class Real>
ANYWHERE void wrap(const double cell[3][3], Real d[3]) {
    for (int axis = 2; axis >= 0; axis--) {
        const Real images = std::floor(d[axis] / Real(cell[axis][axis]) + Real(0.5));
        for (int c = 0; c <= axis; c++)
            d[c] -= images * Real(cell[axis][c]);
    }
}

ANYWHERE inline void take_nearest_image(const double cell[3][3], double d[3]) {
    wrap(cell, d);
    const double wrapped[3] = {d[0], d[1], d[2]};
    for (int image = 0; image < 27; image++) {
        const int shift[3] = {image % 3 - 1, image / 3 % 3 - 1, image / 9 - 1};
        double other[3];
        for (int c = 0; c < 3; c++)
            other[c] =
                wrapped[c] + shift[0] * cell[0][c] + shift[1] * cell[1][c] + shift[2] * cell[2][c];
        const bool is_nearer = squared_length(other) < squared_length(d);
        for (int c = 0; c < 3 && is_nearer; c++)
            d[c] = other[c];
    }
}

/* A pair's energy, and its force over its distance. */
template <class Real>
struct PairTerm {
    Real energy, push;
};

template <class Real>
ANYWHERE PairTerm<Real> own_term(const Exception &exception, Real r2) {
    const Real coulomb =
        Real(COULOMB_CONSTANT_KJ_MOL_NM) * Real(exception.charge_product) / std::sqrt(r2);
    const Real sigma = exception.epsilon != 0 ? Real(exception.sigma) : 0;
    const Real ratio2 = sigma * sigma / r2, ratio6 = ratio2 * ratio2 * ratio2;
    const Real attraction = 4 * Real(exception.epsilon) * ratio6;
    return {coulomb + attraction * (ratio6 - 1), (coulomb + attraction * (12 * ratio6 - 6)) / r2};
}

/* What OpenMM's meshes hold of one image of a pair (Essmann et al. 1995). */
ANYWHERE inline PairTerm<double> mesh_term(const Exceptions &all, const int32_t pair[2],
                                           double r2) {
    r2 = std::fmax(r2, 1e-12); /* excluded sites may coincide */
    const double r = std::sqrt(r2), x = all.alpha * r;
    const double product = COULOMB_CONSTANT_KJ_MOL_NM * all.charges[pair[0]] * all.charges[pair[1]];
    const double coulomb = product * std::erf(x) / r;
    PairTerm<double> term{coulomb,
                          (coulomb - product * all.alpha * M_2_SQRTPI * std::exp(-x * x)) / r2};
    if (!all.c6_roots)
        return term;
    /* The smooth part of 1/r^6 is exp(-y) (1/3! + y/4! + ...) beta^6. Its closed form cancels. */
    const double beta2 = all.vdw_alpha * all.vdw_alpha, y = beta2 * r2, gaussian = std::exp(-y);
    const double c6 = all.c6_roots[pair[0]] * all.c6_roots[pair[1]] * beta2 * beta2 * beta2;
    const double past_first =
        y < 0.01 ? gaussian * (1.0 / 24 + y * (1.0 / 120 + y / 720))
                 : (1 - gaussian * (1 + y * (1 + y * (0.5 + y / 6)))) / (y * y * y * y);
    term.energy -= c6 * (gaussian / 6 + y * past_first);
    term.push -= 6 * c6 * beta2 * past_first;
    return term;
}

/* OpenMM takes an excluded pair out of its meshes where the exception has it, and the engine at its
 * nearest image. This is the difference. */
ANYWHERE inline double far_correction(const Exceptions &all, const int32_t pair[2],
                                      const double d[3], double force[3]) {
    double nearest[3] = {d[0], d[1], d[2]};
    take_nearest_image(all.cell, nearest);
    const PairTerm<double> theirs = mesh_term(all, pair, squared_length(d)),
                           ours = mesh_term(all, pair, squared_length(nearest));
    for (int c = 0; c < 3; c++)
        force[c] = ours.push * nearest[c] - theirs.push * d[c];
    return ours.energy - theirs.energy;
}

/* Adds the forces of one of the terms(), and returns its energy. Particles has position(particle,
 * axis) and add_force(particle, axis, value). */
template <class Real, class Particles>
ANYWHERE Real add_exception_term(const Exceptions &all, int term, const Particles &particles) {
    const bool is_own = term < all.acting_count;
    const int32_t *pair =
        is_own ? all.acting[term].particle : all.pairs + 2 * size_t(term - all.acting_count);
    Real d[3], force[3], energy;
    for (int c = 0; c < 3; c++)
        d[c] = particles.position(pair[0], c) - particles.position(pair[1], c);
    if (all.is_periodic)
        wrap(all.cell, d);
    const Real r2 = squared_length(d);
    if (is_own) {
        const PairTerm<Real> own = own_term(all.acting[term], r2);
        energy = own.energy;
        for (int c = 0; c < 3; c++)
            force[c] = own.push * d[c];
    } else {
        const Real width =
            std::fmin(std::fmin(Real(all.cell[0][0]), Real(all.cell[1][1])), Real(all.cell[2][2]));
        if (4 * r2 < width * width)
            return 0;
        const double apart[3] = {d[0], d[1], d[2]};
        double far_force[3];
        energy = Real(far_correction(all, pair, apart, far_force));
        for (int c = 0; c < 3; c++)
            force[c] = Real(far_force[c]);
    }
    for (int c = 0; c < 3; c++) {
        particles.add_force(pair[0], c, force[c]);
        particles.add_force(pair[1], c, -force[c]);
    }
    return energy;
}

} // namespace coulombd

#endif
