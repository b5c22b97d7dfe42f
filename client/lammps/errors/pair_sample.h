/* Measures the error of the pair style's real-space sum, which the daemon cannot see, on a sample
 * of the atoms. */
#ifndef COULOMB_LAMMPS_ERRORS_PAIR_SAMPLE_H
#define COULOMB_LAMMPS_ERRORS_PAIR_SAMPLE_H

#include "atoms/census.h"
#include "errors/real_space.h"

#include <map>

namespace coulombd {

/* RMS force errors over the RMS Coulomb force. */
struct PairErrors {
    double truncation = 0; /* of the pairs past the cutoff */
    double erfc = 0;       /* of its table or approximation */
    /* The same, were there no close contacts to swell the force. */
    double erfc_without_contacts = 0;
};

class PairSample {
  public:
    /* Collective. mesh_forces are the owned atoms', for this alpha. */
    PairSample(LAMMPS *lmp, const Sources &sources, double alpha,
               const std::vector<Vector> &mesh_forces);

    /* Collective. The erfc's error is that of the kernel's own pairs of types. */
    PairErrors measure(const RealSpaceKernel &kernel) const;

  private:
    /* A sampled atom. Only rank 0 knows its mesh field and special neighbours. */
    struct Atom {
        double weight = 0; /* the part of the mean squared charge that it stands for */
        Vector mesh_field = {};
        std::map<int32_t, double> special_weights;
    };

    /* Squared fields at a sampled atom, for a Coulomb constant of 1. */
    struct Squares {
        double whole, truncation, erfc;
    };

    LAMMPS *lmp;
    double alpha, cutoff;
    Census census;
    std::map<int32_t, Atom> atoms; /* by number */
    Cell cell;
    std::vector<Vector> fractional; /* every atom's coordinates, on rank 0 */
    double density;

    void draw_atoms();
    void gather_mesh_fields(const std::vector<Vector> &mesh_forces);
    double reach() const;
    Squares sum_fields(int32_t number, const Atom &atom, const RealSpaceKernel &kernel) const;
    PairErrors measure_on_rank_0(const RealSpaceKernel &kernel) const;
};

} // namespace coulombd

#endif
