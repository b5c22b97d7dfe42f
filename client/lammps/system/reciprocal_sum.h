/* The reciprocal sum of some of the charges, without self term and background, for the commands
 * that add their own pairs to it. It lives on rank 0, and throws the daemon's complaints as runtime
 * errors. */
#ifndef COULOMB_LAMMPS_SYSTEM_RECIPROCAL_SUM_H
#define COULOMB_LAMMPS_SYSTEM_RECIPROCAL_SUM_H

#include "geometry.h"

#include <coulomb.h>
#include <memory>
#include <vector>

namespace coulombd {

class ReciprocalSum {
  public:
    struct Split {
        double alpha, cutoff, tolerance;
        int32_t boundary;
    };
    struct Readings {
        std::vector<double> potentials;
        std::vector<Vector> fields;
    };

    /* Of these charges at these points, for a Coulomb constant of 1. */
    Readings at(coulomb_connection *connection, const Split &wanted, const Cell &cell,
                const std::vector<Vector> &positions, const std::vector<double> &charges,
                const std::vector<Vector> &points);

    /* The potential at each of the positions of a unit charge at each, by rows. */
    static std::vector<double> matrix(coulomb_connection *connection, const Split &split,
                                      const Cell &cell, const std::vector<Vector> &positions);

  private:
    using Handle = std::unique_ptr<coulomb_system, void (*)(coulomb_system *)>;
    Handle handle = {nullptr, coulomb_destroy};
    Split split = {};
    size_t atoms = 0, most_points = 0;

    static Handle create(coulomb_connection *connection, const Split &split, const Cell &cell,
                         const std::vector<Vector> &positions, const std::vector<double> &charges,
                         size_t most_points);
};

} // namespace coulombd

#endif
