/* Each rank's connection to the one daemon that rank 0 chose. */
#ifndef COULOMB_LAMMPS_SYSTEM_CONNECTION_H
#define COULOMB_LAMMPS_SYSTEM_CONNECTION_H

#include "ranks.h"

#include <coulomb.h>
#include <memory>

namespace coulombd {

class Connection {
  public:
    /* Collective. With an empty endpoint, rank 0 starts a private daemon if none is running. */
    Connection(LAMMPS *lmp, const std::string &endpoint, int32_t backend);

    coulomb_connection *get() const {
        return handle.get();
    }

  private:
    std::unique_ptr<coulomb_connection, void (*)(coulomb_connection *)> handle;

    std::string open(const std::string &endpoint, int32_t backend, uint32_t flags,
                     const std::string &private_listen);
};

} // namespace coulombd

#endif
