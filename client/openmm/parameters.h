/* A NonbondedForce's parameters as one context has them, with their offsets applied. */
#ifndef COULOMB_OPENMM_PARAMETERS_H
#define COULOMB_OPENMM_PARAMETERS_H

#include "exceptions.h"

#include <array>
#include <map>
#include <openmm/NonbondedForce.h>
#include <vector>

namespace coulombd {

/* Rows from first to last, as OpenMM names those that have changed. */
struct Rows {
    int first, last;
};

/* The particles' or the exceptions' charge (product), sigma and epsilon, by columns. */
class Columns {
  public:
    enum { CHARGE, SIGMA, EPSILON, COUNT };
    using Row = std::array<double, COUNT>;
    using Offsets = std::map<int, std::map<std::string, Row>>; /* by row and global parameter */

    explicit Columns(int rows);

    void set_base(int row, const Row &values);
    void set_offsets(Offsets given);
    void apply_offsets(const std::map<std::string, double> &globals);

    const std::vector<double> &operator[](int column) const {
        return now[column];
    }

    /* Counts the column's changes, so that a reader can tell whether its copy is stale. */
    uint64_t version(int column) const {
        return versions[column];
    }

    /* Whatever the global parameters are. */
    bool are_alike(int row, int other) const;
    bool is_always_zero(int column) const;

  private:
    std::vector<Row> base;
    Offsets offsets;
    std::vector<double> now[COUNT];
    uint64_t versions[COUNT] = {1, 1, 1};

    void set_now(int row, const Row &values);
};

class Parameters {
  public:
    Columns particles, exceptions;
    std::vector<int32_t> pairs; /* two particles for each exception */

    explicit Parameters(const OpenMM::NonbondedForce &force);

    /* Throws, and changes nothing, if the particles or the exceptions' pairs are others. */
    void read(const OpenMM::NonbondedForce &force, Rows of_particles, Rows of_exceptions);

    /* Applies the offsets if a global parameter has changed. */
    void follow(const std::map<std::string, double> &globals);

    uint64_t vdw_version() const;
    uint64_t exceptions_version() const;
    std::vector<Exception> acting_exceptions() const;
    std::vector<double> c6_roots() const;

  private:
    std::map<std::string, double> applied; /* the global parameters that offsets use */

    void read_offsets(const OpenMM::NonbondedForce &force);
};

} // namespace coulombd

#endif
