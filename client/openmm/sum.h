/* The engine's systems for a model: one for each set of its parts that is asked for together. */
#ifndef COULOMB_OPENMM_SUM_H
#define COULOMB_OPENMM_SUM_H

#include "model.h"

#include <memory>

namespace coulombd {

/* Of the platform's positions. */
enum class Precision { HOST, FLOAT, DOUBLE };

class Sum {
  public:
    Sum(coulomb_connection *connection, const Model &model, unsigned parts, Precision precision);

    /* The step gives positions and forces. The first one creates the system, and later ones pass
     * on what has changed in the model. Only the step's own failure is returned; others throw. */
    coulomb_status submit(coulomb_step step, const Cell &cell);
    coulomb_status wait(double &energy); /* throws at a timeout */

    bool has_new_charges() const;

  private:
    coulomb_connection *const connection;
    const Model &model;
    const unsigned parts;
    const Precision precision;
    const int32_t array_type;
    std::unique_ptr<coulomb_system, void (*)(coulomb_system *)> system;
    std::vector<float> narrow_charges;
    uint64_t charges_version = 0, vdw_version = 0;
    int type_count = 0;
    double vdw_cutoff = 0;

    const void *charges();
    coulomb_parameters vdw_parameters() const;
    uint64_t latest_vdw_version() const;
    bool is_outgrown() const;
    void create(const coulomb_step &step);
};

class Sums {
  public:
    /* Connects, to the default endpoint unless the mark names one. The embedded engine takes the
     * current CUDA context. */
    Sums(const Model &model, const char *default_endpoint, Precision precision);

    /* Those that add up to these parts. */
    std::vector<Sum *> of(unsigned parts);

    /* Abandons any steps in flight. */
    void clear() {
        known.clear();
    }

  private:
    const Model &model;
    const Precision precision;
    std::unique_ptr<coulomb_connection, void (*)(coulomb_connection *)> connection;
    std::map<unsigned, Sum> known;
};

} // namespace coulombd

#endif
