/* One system in the daemon, of which each rank is a member. */
#ifndef COULOMB_LAMMPS_SYSTEM_SHARED_SYSTEM_H
#define COULOMB_LAMMPS_SYSTEM_SHARED_SYSTEM_H

#include "system/connection.h"
#include "system/description.h"

namespace coulombd {

/* What a step gives beside the forces, as bits. */
enum Wants { TOTALS = 1, POTENTIALS = 2, ATOM_ENERGIES = 4, ATOM_VIRIALS = 8 };

/* Of a step. */
enum class Outcome {
    DONE,
    INTERRUPTED, /* by some rank, to get the others' attention. The step can be repeated */
    OVERLAP,     /* in a trial move: two atoms lie in one place, and there is no result */
    OUTDATED,    /* the atoms are not the system's */
};

/* Thrown on every rank: the recipe's mesh or order may be why the daemon has refused. */
struct MeshIsInTheWay {};

/* All of its calls but the getters are collective. */
class SharedSystem {
  public:
    /* Keeps the first two references. `outgrown` may be null. */
    SharedSystem(LAMMPS *lmp, const Sources &sources, const Exclusions &exclusions,
                 const Connection &connection, const Recipe &recipe, const Potentials &potentials,
                 Census counted, const Seating *outgrown);

    /* Brings the system up to date without a new plan, and takes the census. Returns false if it
     * cannot; the system then takes no more steps. */
    bool revise(const Recipe &wanted, const Potentials &potentials, Census &counted);

    const Census &atoms() const {
        return census;
    }
    /* Null on other ranks than 0. */
    const Seating *seats() const {
        return description ? &description->seats() : nullptr;
    }

    void submit(int wants, bool has_ghosts, bool interrupt);

    /* The outcome is the same on every rank. Any other failure stops the run. */
    Outcome wait(bool is_trial);

    /* Of the latest step. The arrays' rows are the owned atoms, and then their M sites. */
    const coulomb_result &result() const {
        return totals;
    }
    const coulomb_buffers &arrays() const {
        return buffers;
    }
    const std::vector<Site> &m_sites() const {
        return further_sites;
    }

    /* Calls visit(owned atom, the row of its charge). */
    template <typename Visit>
    void for_each_charge(Visit visit) const {
        for (int i = 0, m_row = lmp->atom->nlocal; i < lmp->atom->nlocal; i++)
            visit(i, sources.has_m_site(i) ? m_row++ : i);
    }

    coulomb_plan plan() const;
    void log_plan(double whole_error) const;

  private:
    struct Vacancy {
        int32_t site;
        Vector position;
    };

    LAMMPS *lmp;
    const Sources &sources;
    const Exclusions &exclusions;
    Recipe recipe;
    bool needs_types; /* and partners: the daemon computes more than the charges' mesh */
    Census census;
    std::optional<Description> description; /* on rank 0 */
    std::vector<int32_t> sites;             /* of each counted atom */
    std::vector<Vacancy> vacancies;         /* this rank's share */
    int capacity = 0;                       /* of a patch */
    bool has_first_charges = true;          /* the census's are the description's */

    std::unique_ptr<coulomb_system, void (*)(coulomb_system *)> handle;
    coulomb_buffers buffers = COULOMB_INIT(coulomb_buffers);
    coulomb_result totals = COULOMB_INIT(coulomb_result);
    std::vector<Site> further_sites;
    Renumbering renumbering;
    Outcome intended = Outcome::DONE; /* by this rank, for the step in flight */

    bool has_fixed_mesh() const {
        return recipe.options.grid[0] || recipe.options.order;
    }
    int share_seats();
    void join(const Connection &connection);
    bool is_as_counted(int i, int32_t number, bool is_renumbered) const;
    bool place_sites(bool has_ghosts, coulomb_step &step);
    void add_sources(coulomb_step &step);
    Outcome explain_failure(coulomb_status status, const std::string &cause, bool is_trial);
};

} // namespace coulombd

#endif
