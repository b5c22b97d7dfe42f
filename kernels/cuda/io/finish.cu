/* Gathers the mesh's field, adds the other terms, and writes the outputs over the bus.
 * CPU twins: cpu/mesh.c and cpu/step.c.
 *
 * It takes the atoms in the caller's order. That costs the gather its locality, but lets it run
 * while earlier atoms' forces cross the bus, which takes longer. For the same reason the
 * first block takes no atoms, but totals the energies. */
#include "kernels/cuda/io/gauges.cuh"
#include "kernels/cuda/mesh/gather.cuh"

namespace {

HOST_DEVICE int block_of_atoms() {
    return blockIdx.x - 1;
}

/* Writes the block's part of an array in whole vectors; the array's padding takes the excess. */
HOST_DEVICE void send(int32_t array_type, const uint4 *shared_array, void *host_array,
                      int per_block, int total) {
    const int per_vector = array_type == COULOMB_FLOAT32 ? 4 : 2;
    const int first = block_of_atoms() * per_block;
    if (threadIdx.x * per_vector < min(per_block, total - first))
        static_cast<uint4 *>(host_array)[first / per_vector + threadIdx.x] =
            shared_array[threadIdx.x];
}

HOST_DEVICE void write_totals(const device_job &job) {
    __shared__ channel_sums sums[PASSES];
    const device_state &state = *job.channel[CHANNEL_COULOMB].state;
    for (int pass = 0; pass < (job.constants.states > 1 ? PASSES : PASS_STATE_B); pass++) {
        const device_channel &channel = job.channel[pass];
        const double mesh =
            share_of_rows(channel.reciprocal.out.rows, channel.reciprocal.out.row_count);
        const double pairs = share_of_rows(channel.pairs.out.rows, channel.pairs.out.row_count) +
                             share_of_rows(channel.listed.out.rows, channel.listed.out.row_count);
        add_shares(mesh, sums[pass].mesh);
        add_shares(pairs, sums[pass].pairs);
        if (!channel.strays.row_count)
            continue;
        __shared__ double strays[SUMS];
        add_shares(share_of_rows(channel.strays.rows, channel.strays.row_count), strays);
        if (threadIdx.x == 0)
            add_stray_sums(!channel.reciprocal.out.row_count, strays, &sums[pass]);
    }
    __shared__ double terms[SUMS];
    if (job.term_rows)
        add_shares(share_of_rows(job.term_rows, job.channel->pairs.out.row_count), terms);
    if (threadIdx.x == 0)
        write_result(&job.constants, state.charges, &state.step, sums,
                     job.term_rows ? terms : nullptr, job.io.result);
}

/* What the channel's other kernels have left for the atom. */
template <typename real>
struct collected {
    real near, far;
};

template <typename real>
HOST_DEVICE collected<real> collect(const device_channel &channel, int index, int entry) {
    const auto read = [&](const void *field) {
        return field ? static_cast<const device_field<real> *>(field)[index].entry[entry] : 0;
    };
    return {read(channel.pairs.out.field) + read(channel.listed.out.field) +
                read(channel.strays.field),
            read(channel.reciprocal.out.field)};
}

/* From a state's field to its share of the force, for lanes 0 to 2, or of the potential. */
template <typename real>
HOST_DEVICE double share_of_output(const device_job &job, int state, real charge, real sum,
                                   int lane) {
    const device_state &now = *job.channel[CHANNEL_COULOMB].state;
    const double whole =
        lane < 3 ? charge * sum
                 : sum - job.constants.self * charge +
                       background_potential(&job.constants, &now.charges[state], &now.step);
    return job.constants.states > 1 ? share_of_state(&now.step, state) * whole : whole;
}

template <typename real, int ORDER>
__global__ void __launch_bounds__(BLOCK, is_float<real> &&ORDER <= 6 ? 4 : 2)
    finish_atoms(const __grid_constant__ device_job job) {
    constexpr int ATOMS = BLOCK / LANES<ORDER>;
    __shared__ uint4 shared_forces[3 * ATOMS / 2], shared_potentials[ATOMS / 2];
    __shared__ gauge_inputs<ATOMS> shared_gauged;
    const device_channel &coulomb = job.channel[CHANNEL_COULOMB];
    const device_state &state = *coulomb.state;
    await_earlier_kernels(coulomb.state);
    if (blockIdx.x == 0) {
        if (state.step.flags & STEP_ENERGY)
            write_totals(job);
        return;
    }
    const int lane = threadIdx.x % LANES<ORDER>, slot = threadIdx.x / LANES<ORDER>;
    const int index = min(block_of_atoms() * ATOMS + slot, coulomb.atoms - 1);
    const device_atom<real> atom = atoms_of<real>(coulomb)[index];
    const bool wants_potentials = state.step.flags & STEP_POTENTIALS;
    const bool has_failed = state.problem < PROBLEM(PROBLEM_OVERFLOW, 0, 0);

    const job_constants &constants = job.constants;
    const collected<real> vdw = collect<real>(job.channel[CHANNEL_VDW], index, lane % 4);
    collected<real> of_a = collect<real>(coulomb, index, lane % 4), of_b = {};
    real charge[STATES] = {atom.charge};
    if (constants.states > 1)
        charge[STATE_B] = atoms_of<real>(job.channel[PASS_STATE_B])[index].charge;

    const int gauged = constants.is_monitored ? gauged_slot<ATOMS>() : -1,
              gauged_index = block_of_atoms() * ATOMS + gauged;
    const bool has_gauged_atom = gauged >= 0 && gauged < ATOMS && gauged_index < coulomb.atoms;
    if (has_gauged_atom)
        note_changes<real>(job, gauged_index, gauged, shared_gauged);
    if constexpr (ORDER > 0)
        of_a.far += gather<real, ORDER>(coulomb, coulomb.mesh.real_grid, atom, lane);
    if (has_failed)
        return;

    if (constants.states > 1)
        of_b = collect<real>(job.channel[PASS_STATE_B], index, lane % 4);
    const real field[STATES] = {of_a.near + of_a.far, of_b.near + of_b.far};
    const real vdw_force = vdw.near + vdw.far;
    const bool is_narrow = constants.narrow_unit != 0 && (state.step.flags & STEP_NARROW_FORCES);
    const int32_t force_type = is_narrow ? COULOMB_FLOAT32 : job.io.array_type;
    bool fits = true;
    if (lane < 3 + wants_potentials) {
        double output = share_of_output(job, STATE_A, charge[STATE_A], field[STATE_A], lane);
        if (constants.states > 1)
            output += share_of_output(job, STATE_B, charge[STATE_B], field[STATE_B], lane);
        double force = constants.force_unit * output + constants.vdw_force_unit * vdw_force + 0.0;
        const bool is_past_fixed_point =
            (state.step.flags & STEP_FIXED_POINT) && lane < 3 && !(fabs(force) < FIXED_POINT_LIMIT);
        if (constants.narrow_unit != 0) /* the same bits, however they cross the bus */
            force =
                (float)(force / constants.narrow_unit) * (is_narrow ? 1 : constants.narrow_unit);
        fits = lane < 3 ? array_store(force_type, shared_forces, 3 * slot + lane, force)
                        : array_store(job.io.array_type, shared_potentials, slot,
                                      constants.potential_unit * output);
        fits &= !is_past_fixed_point;
    }
    if (!fits)
        report(coulomb, PROBLEM(PROBLEM_OVERFLOW, index, 0));
    if (constants.is_monitored && lane < 3) {
        shared_gauged.field[STATE_A][lane][slot] = field[STATE_A];
        shared_gauged.field[STATE_B][lane][slot] = field[STATE_B];
        shared_gauged.mesh_field[STATE_A][lane][slot] = of_a.far;
        shared_gauged.mesh_field[STATE_B][lane][slot] = of_b.far;
        shared_gauged.vdw[lane][slot] = vdw_force;
        shared_gauged.vdw_mesh[lane][slot] = vdw.far;
    }
    __syncthreads();
    send(force_type, shared_forces, job.io.array[ARRAY_FORCES], 3 * ATOMS, 3 * coulomb.atoms);
    if (wants_potentials)
        send(job.io.array_type, shared_potentials, job.io.array[ARRAY_POTENTIALS], ATOMS,
             coulomb.atoms);
    if (gauged >= 0)
        add_to_gauges(job, has_gauged_atom, shared_gauged);
}

} // namespace

cudaError_t launch_finish(const device_job *job, cudaStream_t stream) {
    const device_channel &coulomb = job->channel[CHANNEL_COULOMB];
    return with_precision(coulomb, [&](auto zero) {
        using real = decltype(zero);
        with_order(coulomb.mesh.gathers_early ? 0 : coulomb.mesh.order, [&](auto order) {
            const int blocks = blocks_for(coulomb.atoms, BLOCK / LANES<order()>);
            launch(coulomb.traits, finish_atoms<real, order()>, {1 + blocks, BLOCK}, stream, *job);
        });
    });
}
