/* Finds the neighbours of a few owned atoms, among the owned atoms and ghosts. */
#ifndef COULOMB_LAMMPS_PAIRS_BINS_H
#define COULOMB_LAMMPS_PAIRS_BINS_H

#include "geometry.h"
#include "ranks.h"

#include <algorithm>
#include <lammps/atom.h>

namespace coulombd {

class Bins {
  public:
    /* Of these atoms, for searches of this radius. */
    Bins(const LAMMPS *lmp, const std::vector<int> &atoms, double radius);

    /* Calls visit(j, squared distance) for each atom but i that is inside the radius. */
    template <typename Visit>
    void for_each_neighbour(int i, Visit visit) const {
        const double *x = lmp->atom->x[i];
        int low[3], high[3];
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = bin_of(x[axis] - radius, axis);
            high[axis] = bin_of(x[axis] + radius, axis);
        }
        for (int a = low[0]; a <= high[0]; a++)
            for (int b = low[1]; b <= high[1]; b++) {
                const int column = (a * counts[1] + b) * counts[2];
                for (int k = starts[column + low[2]]; k < starts[column + high[2] + 1]; k++) {
                    const double squared = square(difference(x, positions[k].data()));
                    if (squared < radius * radius && sorted[k] != i)
                        visit(sorted[k], squared);
                }
            }
    }

  private:
    const LAMMPS *lmp;
    double radius;
    Vector corner = {}, per_length = {};
    std::array<int, 3> counts = {1, 1, 1};
    std::vector<int> starts, sorted;
    std::vector<Vector> positions;

    int bin_of(double x, int axis) const {
        return static_cast<int>(
            std::clamp((x - corner[axis]) * per_length[axis], 0.0, counts[axis] - 1.0));
    }
};

/* 1 if the owned atom i and this image of j are 1-2 neighbours, and so on; otherwise 0. */
int special_level(const LAMMPS *lmp, int i, int j);

} // namespace coulombd

#endif
