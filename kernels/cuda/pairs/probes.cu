/* The field and potential at points that are not atoms. One kernel reads them; the mesh or the
 * plain sum is then taken there as at atoms; and a warp for each adds the pairs and writes it out.
 * CPU twin: cpu/probes.c. */
#include "kernels/cuda/pairs/pair_potential.cuh"

namespace {

template <typename real>
__global__ void __launch_bounds__(BLOCK) load_probes(const __grid_constant__ device_job job) {
    const step_input &step = job.channel[CHANNEL_COULOMB].state->step;
    const int index = blockIdx.x * BLOCK + threadIdx.x;
    if (index >= step.probe_count)
        return;
    double position[3];
    for (int c = 0; c < 3; c++)
        position[c] =
            array_read(job.io.array_type, job.io.array[ARRAY_PROBE_POSITIONS], 3 * index + c);
    device_atom<real> probe = {};
    place(job, step.to_fractional, position, PROBLEM_PROBE, index, &probe);
    static_cast<device_atom<real> *>(job.probe_atom)[index] = probe;
    transform(position, step.to_fractional, job.probe_fractional[index]);
}

/* The field is linear in the charges, so they can be mixed first. */
template <typename real>
HOST_DEVICE real mixed_charge(const device_job &job, int atom) {
    const step_input &step = job.channel[CHANNEL_COULOMB].state->step;
    real charge = 0;
    for (int state = 0; state < job.constants.states; state++)
        charge += (real)share_of_state(&step, state) *
                  atoms_of<real>(job.channel[pass_of_state(state)])[atom].charge;
    return charge;
}

HOST_DEVICE void add_pair(double charge, const double d[3], double energy, double force_over_r,
                          double field[4]) {
    for (int c = 0; c < 3; c++)
        field[c] += charge * force_over_r * d[c];
    field[3] += charge * energy;
}

/* In an open system, whose cell is a box. The offset is from the room's centre. */
template <typename real>
HOST_DEVICE void add_all_atoms(const device_job &job, const double offset[3], double field[4]) {
    const device_channel &channel = job.channel[CHANNEL_COULOMB];
    for (int atom = threadIdx.x % WARP; atom < channel.atoms; atom += WARP) {
        const device_atom<real> other = atoms_of<real>(channel)[atom];
        double d[3];
        for (int c = 0; c < 3; c++)
            d[c] = (offset[c] - from_centre(&job.constants.room, c, turn_unit<real> * other.s[c])) *
                   geometry_of(channel).cell[4 * c];
        const double inverse = inverse_distance(dot(d, d));
        add_pair(mixed_charge<real>(job, atom), d, inverse, inverse * inverse * inverse, field);
    }
}

/* A run's image is that of the atom as it was binned, and it may since have crossed a face. */
template <typename real>
HOST_DEVICE void displacement(const device_job &job, const device_atom<real> &probe, int atom,
                              const int image[3], double d[3]) {
    const device_channel &channel = job.channel[CHANNEL_COULOMB];
    const device_atom<real> now = atoms_of<real>(channel)[atom];
    const device_atom<real> binned = static_cast<const device_atom<real> *>(job.built_atom)[atom];
    double s[3];
    for (int c = 0; c < 3; c++) {
        const double nearest = turn_unit<real> * (signed_turn<real>)(probe.s[c] - now.s[c]);
        const double rough =
            turn_unit<real> * ((double)probe.s[c] - (double)binned.s[c] -
                               (double)(signed_turn<real>)(now.s[c] - binned.s[c])) -
            image[c];
        s[c] = nearest + rint(rough - nearest);
    }
    transform(s, geometry_of(channel).cell, d);
}

/* The bins are those of the last search. Atoms have since moved less than the buffer. */
template <typename real>
HOST_DEVICE void add_near_atoms(const device_job &job, const real *potential,
                                const device_atom<real> &probe, double field[4]) {
    const device_channel &channel = job.channel[CHANNEL_COULOMB];
    const pair_flavour flavour = {channel.pairs.form, channel.pairs.polynomial_terms,
                                  &channel.pairs.smooth};
    const double point[3] = {turn_unit<real> * probe.s[0], turn_unit<real> * probe.s[1],
                             turn_unit<real> * probe.s[2]};
    const bin_box box = bin_box_around(channel.sort.bins, point, point, &geometry_of(channel));
    for (int number = 0; number < box.runs; number++) {
        const bin_run run = bin_box_run(&box, channel.sort.bins, channel.sort.bin_start, number);
        for (int slot = run.first + threadIdx.x % WARP; slot < run.end; slot += WARP) {
            const int atom = channel.sort.order[slot];
            double d[3];
            real value, slope;
            displacement(job, probe, atom, run.image, d);
            const double r2 = dot(d, d), inverse = inverse_distance(r2);
            if (r2 >= potential[POTENTIAL_CUTOFF2])
                continue;
            smooth_coulomb(flavour, potential, (real)r2, &value, &slope);
            add_pair(mixed_charge<real>(job, atom), d, inverse - value,
                     inverse * inverse * inverse + slope, field);
        }
    }
}

template <typename real>
__global__ void __launch_bounds__(BLOCK)
    sum_probes(const __grid_constant__ device_job job,
               const __grid_constant__ device_potential<real> potential) {
    const device_channel &channel = job.channel[CHANNEL_COULOMB];
    const device_state &now = *channel.state;
    const int index = blockIdx.x * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (index >= now.step.probe_count || has_failed_by(channel, PROBLEM_OVERFLOW))
        return;
    const device_atom<real> probe = static_cast<const device_atom<real> *>(job.probe_atom)[index];
    const confines *room = &job.constants.room;
    const double *fractional = job.probe_fractional[index];
    const bool is_far = job.constants.sums_far_probes && !is_confined(room, fractional);
    double field[4] = {}, offset[3];
    for (int c = 0; c < 3; c++)
        offset[c] = is_far ? fractional[c] - room->centre[c]
                           : from_centre(room, c, turn_unit<real> * probe.s[c]);
    if (is_far || (channel.pairs.out.field && !channel.list.sorted_atom))
        add_all_atoms<real>(job, offset, field);
    else if (channel.list.sorted_atom)
        add_near_atoms(job, potential.value, probe, field);
    double total = 0;
    for (int c = 0; c < 4; c++) {
        const double sum = sum_over_lanes(field[c]);
        total = lane == c ? sum : total;
    }
    if (lane > 3)
        return;

    for (int state = 0; state < job.constants.states && !is_far; state++) {
        const real far =
            static_cast<const device_field<real> *>(job.probe_far_field[state])[index].entry[lane];
        total +=
            share_of_state(&now.step, state) *
            (far + (lane == 3 ? background_potential(&job.constants, &now.charges[state], &now.step)
                              : 0));
    }
    if (!(lane < 3 ? array_store(job.io.array_type, job.io.array[ARRAY_PROBE_FIELDS],
                                 3 * index + lane, job.constants.field_unit * total)
                   : array_store(job.io.array_type, job.io.array[ARRAY_PROBE_POTENTIALS], index,
                                 job.constants.potential_unit * total)))
        report(channel, PROBLEM(PROBLEM_PROBE_OVERFLOW, index, 0));
}

} // namespace

cudaError_t launch_load_probes(const device_job *job, cudaStream_t stream) {
    return with_precision(job->channel[CHANNEL_COULOMB], [&](auto zero) {
        load_probes<decltype(zero)>
            <<<blocks_for(job->io.max_probes, BLOCK), BLOCK, 0, stream>>>(*job);
    });
}

cudaError_t launch_sum_probes(const device_job *job, const pair_potential *potential,
                              cudaStream_t stream) {
    return with_precision(job->channel[CHANNEL_COULOMB], [&](auto zero) {
        sum_probes<<<blocks_for(job->io.max_probes, WARPS), BLOCK, 0, stream>>>(
            *job, device_potential<decltype(zero)>(*potential));
    });
}
