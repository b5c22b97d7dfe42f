/* A system on the CPU back end, and the stages of its step. All is in double precision, and no sum
 * depends on the number of threads. */
#ifndef KERNELS_CPU_INSTANCE_H
#define KERNELS_CPU_INSTANCE_H

#include "kernels/backend.h"
#include "kernels/cpu/fft.h"
#include "kernels/math/curve.h"
#include "kernels/math/totals.h"

/* The atoms or modes that a thread takes at a time, and that share one row of partial sums. */
enum { CPU_CHUNK = 64 };

/* Below this many atoms or points, waking the other threads costs more than they save. */
enum { CPU_WORTH_THREADS = 2048 };

struct instance {
    const job *work;
    uint64_t bytes;
    struct allocation *allocations;

    step_input step;
    step_problem problem;
    atomic_bool finished;
    instance *next_in_queue;

    /* In the caller's order. */
    double (*fractional)[3];
    double *charge;
    double (*field)[4]; /* and the potential */
    charge_sums charges;

    /* In the order of the spatial sort. */
    int *bin_start, *order;
    double *sorted_position[3], *sorted_charge;

    int slabs, *slab_start, *slab_order;
    double *grid;
    double (*spectrum)[2]; /* of the mesh, or of the plain sum's modes */
    fft_plans *fft;

    double (*partial)[SUMS];
    double mesh_sums[SUMS], pair_sums[SUMS];
};

coulomb_status instance_create(const job *work, instance **out, fault *why);
void instance_destroy(instance *self);
uint64_t instance_bytes_in_use(void);
uint64_t instance_memory_capacity(void); /* half of the machine's */

/* Runs every stage of self->step, and sets self->problem. */
void cpu_step(instance *self);

void cpu_sort(instance *self);
step_problem cpu_pairs(instance *self);
void cpu_mesh(instance *self);
void cpu_waves(instance *self);

int cpu_slab_count(const job *work);
void cpu_add_partials(const instance *self, int rows, double sums[SUMS]);

static inline int cpu_chunks(int count) {
    return (count + CPU_CHUNK - 1) / CPU_CHUNK;
}

static inline int cpu_chunk_end(int chunk, int count) {
    return (chunk + 1) * CPU_CHUNK < count ? (chunk + 1) * CPU_CHUNK : count;
}

static inline curve cpu_curve(const table *source) {
    return (curve){source->value, source->range, source->pieces_per_unit};
}

#endif
