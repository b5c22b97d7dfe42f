/* The first kernel of a step: reads the caller's arrays over the bus, once, and checks them.
 * CPU twin: cpu/step.c. */
#include "kernels/cuda/atom.cuh"
#include "kernels/cuda/spread.cuh"
#include "kernels/cuda/sums.cuh"
#include "kernels/math/inputs.h"

#include <cstddef>

namespace {

constexpr int STEP_WORDS = sizeof(step_input) / 8;
constexpr int HEAD_WORDS = offsetof(step_head, rest_of_line) / 8;
constexpr int FIRST_STEP_THREAD = BLOCK - 2 * WARP;
static_assert(FIRST_STEP_THREAD + HEAD_WORDS + STEP_WORDS <= BLOCK);

constexpr int VECTORS_CLEARED_BY_BLOCK = 16 * BLOCK;

enum { SLOT_NET, SLOT_SQUARES, SLOT_OVERLAP };

/* Every block takes its head; the first also leaves the whole step for later kernels. */
SHARED void fetch_step(const device_job &job, step_head *shared_head) {
    const int word = (int)threadIdx.x - FIRST_STEP_THREAD;
    if (word < 0 || word >= HEAD_WORDS + (blockIdx.x == 0 ? STEP_WORDS : 0))
        return;
    const bool is_head = word < HEAD_WORDS;
    const void *from = is_head ? (const void *)&job.mail->head[blockIdx.x] : &job.mail->step;
    void *to = is_head ? (void *)shared_head : &job.state->step;
    const int place = is_head ? word : word - HEAD_WORDS;
    static_cast<long long *>(to)[place] = static_cast<const long long *>(from)[place];
}

template <typename real, typename given>
SHARED void place(const device_job &job, const step_head &head, const given *position, int index,
                  device_atom<real> *atom) {
    const double wide[3] = {position[0], position[1], position[2]};
    double s[3];
    transform(wide, head.to_fractional, s);
    const bool is_valid = is_valid_position(s);
    if (!is_valid)
        report(job, PROBLEM(PROBLEM_POSITION, index, 0));
    for (int c = 0; c < 3; c++) {
        const double wrapped = is_valid ? s[c] - rint(s[c]) : 0;
        atom->s[c] = (turn<real>)__double2ll_rn(wrapped / turn_unit<real>);
    }
}

template <typename real, typename given>
SHARED real take_charge(const device_job &job, int index, charge_sums *sums) {
    double charge = static_cast<const given *>(job.io.charges)[index];
    if (!is_valid_charge(charge)) {
        report(job, PROBLEM(PROBLEM_CHARGE, index, 0));
        charge = 0;
    }
    charge /= job.constants.charge_unit;
    charge_sums_add(sums, charge, job.planned_charges[index]);
    return (real)charge;
}

/* The last block to arrive adds up the others' rows. */
template <typename real>
SHARED void settle_charges(const device_job &job, const charge_sums &own) {
    __shared__ bool is_last;
    __shared__ double total[SUMS];
    device_state *state = job.state;
    const double sums[SUMS] = {own.net, own.squares, own.overlap};
    double largest = own.largest;
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        largest = fmax(largest, __shfl_xor_sync(WHOLE_WARP, largest, apart));
    if (threadIdx.x % WARP == 0) /* positive doubles are ordered as their bits are */
        atomicMax(&state->largest_charge_bits, (unsigned long long)__double_as_longlong(largest));
    write_sum_row(sums, job.charge_rows);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicInc(&state->loads_done, job.load_blocks - 1) == job.load_blocks - 1;
    __syncthreads();
    if (!is_last)
        return;

    __threadfence();
    add_sum_rows(job.charge_rows, job.load_blocks, total);
    if (threadIdx.x != 0)
        return;
    const charge_sums all = {
        total[SLOT_NET], total[SLOT_SQUARES],
        __longlong_as_double((long long)atomicExch(&state->largest_charge_bits, 0)),
        total[SLOT_OVERLAP]};
    state->charges = all;
    state->grid_scale = fixed_point_scale<real>(job, all);
    if (charges_have_drifted(&all, &job.constants))
        report(job, PROBLEM(PROBLEM_CHARGES_DRIFTED, 0, 0));
}

/* Further blocks do this while the others wait for the bus. */
SHARED void clear_mesh(const device_job &job) {
    const size_t first = (size_t)(blockIdx.x - job.load_blocks) * VECTORS_CLEARED_BY_BLOCK;
    for (size_t v = first + threadIdx.x;
         v < min(first + VECTORS_CLEARED_BY_BLOCK, job.grid_vectors); v += BLOCK)
        static_cast<uint4 *>(job.real_grid)[v] = {};
}

/* Positions pass through shared memory so that the bus sees whole, aligned lines. */
template <typename real, typename given>
__global__ void __launch_bounds__(BLOCK) load_atoms(const __grid_constant__ device_job job) {
    constexpr int VECTORS = BLOCK * 3 * sizeof(given) / sizeof(uint4);
    __shared__ uint4 shared_positions[VECTORS];
    __shared__ step_head shared_head;
    const uint4 *host_positions = static_cast<const uint4 *>(job.io.positions);
    const int all_vectors = (int)((3 * sizeof(given) * job.atoms + 15) / sizeof(uint4));

    if (blockIdx.x >= job.load_blocks) {
        clear_mesh(job);
        return;
    }
    fetch_step(job, &shared_head);
    charge_sums sums = {};
    for (int tile = blockIdx.x; tile * BLOCK < job.atoms; tile += job.load_blocks) {
        const int index = tile * BLOCK + threadIdx.x;
        device_atom<real> atom;
        if (index < job.atoms)
            atom.charge = atoms_of<real>(job)[index].charge;
#pragma unroll
        for (int v = threadIdx.x; v < VECTORS; v += BLOCK)
            if (tile * VECTORS + v < all_vectors)
                shared_positions[v] = host_positions[tile * VECTORS + v];
        __syncthreads();
        if (index < job.atoms) {
            place(job, shared_head,
                  reinterpret_cast<const given *>(shared_positions) + 3 * threadIdx.x, index,
                  &atom);
            if (shared_head.flags & STEP_NEW_CHARGES)
                atom.charge = take_charge<real, given>(job, index, &sums);
            atoms_of<real>(job)[index] = atom;
        }
        __syncthreads();
    }
    if (shared_head.flags & STEP_NEW_CHARGES)
        settle_charges<real>(job, sums);
}

} // namespace

cudaError_t check_kernels_fit_device(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, load_atoms<float, float>);
}

int load_row_count(const device_job *job) {
    return blocks_for(job->atoms, BLOCK, MAX_LOAD_BLOCKS);
}

cudaError_t launch_load(const device_job *job, cudaStream_t stream) {
    const int blocks = job->load_blocks + blocks_for(job->grid_vectors, VECTORS_CLEARED_BY_BLOCK);
    return with_precision(*job, [&](auto zero) {
        if (job->io.array_type == COULOMB_FLOAT32)
            load_atoms<decltype(zero), float><<<blocks, BLOCK, 0, stream>>>(*job);
        else
            load_atoms<decltype(zero), double><<<blocks, BLOCK, 0, stream>>>(*job);
    });
}
