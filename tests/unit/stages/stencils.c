/* Spreading and gathering, against the cardinal B-splines of smooth PME (Essmann et al. 1995). */
#include "tests/unit/stages/spline.h"
#include "tests/unit/stages/stages.h"

/* A node of an atom's stencil. */
typedef struct node {
    int point;
    double weight, gradient[3]; /* against the atom's position */
} node;

/* An atom at u, in mesh cells, gives node k the weight M(u - k + order - 1). That is the paper's
 * mesh moved by order - 1 nodes, so that a stencil starts in its atom's own cell. */
static void make_stencil(const rig *self, int atom, node *stencil) {
    const int *grid = self->given->grid, order = self->given->order;
    double inverse[9], s[3], weight[3][MAX_ORDER], slope[3][MAX_ORDER];
    int index[3][MAX_ORDER];
    invert(self->system.cell, inverse);
    wrap_into(inverse, self->system.position[atom], s);
    for (int axis = 0; axis < 3; axis++)
        for (int j = 0; j < order; j++) {
            const int k = (int)(s[axis] * grid[axis]) + j;
            const double u = s[axis] * grid[axis] - k + order - 1;
            index[axis][j] = k % grid[axis];
            weight[axis][j] = spline(order, u);
            slope[axis][j] = grid[axis] * (spline(order - 1, u) - spline(order - 1, u - 1));
        }
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++)
            for (int k = 0; k < order; k++, stencil++) {
                stencil->point = (index[0][i] * grid[1] + index[1][j]) * grid[2] + index[2][k];
                stencil->weight = weight[0][i] * weight[1][j] * weight[2][k];
                for (int c = 0; c < 3; c++)
                    stencil->gradient[c] =
                        inverse[3 * c] * slope[0][i] * weight[1][j] * weight[2][k] +
                        inverse[3 * c + 1] * weight[0][i] * slope[1][j] * weight[2][k] +
                        inverse[3 * c + 2] * weight[0][i] * weight[1][j] * slope[2][k];
            }
}

static int nodes_of(const scenario *given) {
    return given->order * given->order * given->order;
}

/* In mixed precision each share is rounded to a whole number of about 2^-23 of the largest charge,
 * and a point has some 40 shares. In double precision the error is that of the coordinates: 1e-15
 * of the cell, which is 2e-14 of a mesh cell, in each of a few large shares. The total sees only
 * whether an atom's weights add up to 1, which takes a few roundings. Each bound is about ten times
 * its error. */
void spread_matches_b_splines(void **state) {
    const rig *self = *state;
    const int points = points_of(self->given), nodes = nodes_of(self->given);
    const double unit = self->made->work.constants.charge_unit;
    double *got = new_array(points, sizeof *got), *wanted = new_array(points, sizeof *wanted);
    node *stencil = new_array(nodes, sizeof *stencil);
    long double net = 0, on_mesh = 0;
    double largest = 0, all = 0;
    for (int atom = 0; atom < self->system.atoms; atom++) {
        const double charge = self->system.charge[atom];
        make_stencil(self, atom, stencil);
        for (const node *at = stencil; at < stencil + nodes; at++)
            wanted[at->point] += charge * at->weight;
        net += charge;
        all += fabs(charge);
        largest = fmax(largest, fabs(charge));
    }

    adapter_spread(self->made, got);
    tally of[] = {{.name = "charge on the mesh"}, {.name = "net charge"}};
    for (int point = 0; point < points; point++) {
        tally_add(&of[0], point, unit * got[point], wanted[point],
                  by_precision(self, 1e-5, 1e-13) * largest);
        on_mesh += unit * got[point];
    }
    tally_add(&of[1], 0, (double)on_mesh, (double)net, by_precision(self, 1e-6, 1e-14) * all);
    assert_tallies(of, 2);
}

/* The mesh is noise from -1 to 1, so neither a potential nor its change over a mesh cell is much
 * above 1. Floats round that by 6e-8 in each of a few dozen operations; doubles err by their
 * coordinates, as in spreading. Mesh cells are about 1 long, so a field has three such errors. */
void gather_matches_plain_interpolation(void **state) {
    rig *self = *state;
    const job_constants *units = &self->made->work.constants;
    const int points = points_of(self->given), nodes = nodes_of(self->given),
              atoms = self->system.atoms;
    const double allowed = by_precision(self, 4e-6, 1e-13);
    double *mesh = new_array(points, sizeof *mesh), *scaled = new_array(points, sizeof *scaled);
    double(*got)[4] = new_array(atoms, sizeof *got),
    (*wanted)[4] = new_array(atoms, sizeof *wanted);
    node *stencil = new_array(nodes, sizeof *stencil);
    for (int point = 0; point < points; point++) {
        mesh[point] = liquid_random(&self->system, -1, 1);
        scaled[point] = mesh[point] / units->potential_unit;
    }
    for (int atom = 0; atom < atoms; atom++) {
        make_stencil(self, atom, stencil);
        for (const node *at = stencil; at < stencil + nodes; at++) {
            for (int c = 0; c < 3; c++)
                wanted[atom][c] -= mesh[at->point] * at->gradient[c];
            wanted[atom][3] += mesh[at->point] * at->weight;
        }
    }

    for (int kernel = 0; kernel < adapter_gather_kernels; kernel++) {
        adapter_gather(self->made, kernel, scaled, got);
        tally of[] = {{.name = "field"}, {.name = "potential"}};
        for (int atom = 0; atom < atoms; atom++) {
            for (int c = 0; c < 3; c++)
                tally_add(&of[0], 3 * atom + c, units->field_unit * got[atom][c], wanted[atom][c],
                          3 * allowed);
            tally_add(&of[1], atom, units->potential_unit * got[atom][3], wanted[atom][3], allowed);
        }
        assert_tallies(of, 2);
    }
}
