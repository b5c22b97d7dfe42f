/* Allocates and uploads all that a system's steps will need. */
#include "kernels/cuda/instance.h"

#include "kernels/cuda/device_tables.h"
#include "kernels/cuda/runtime.h"

#include <stdlib.h>
#include <string.h>

/* Up to this size a system's stream goes ahead of larger ones'. */
static const int small_system_atoms = 50000;

static _Atomic uint64_t bytes_in_use;

uint64_t instance_bytes_in_use(void) {
    return bytes_in_use;
}

/* Cuts arrays from one allocation. Without memory it only adds up their sizes. */
typedef struct carver {
    char *memory;
    size_t used;
} carver;

static void *carve(carver *from, size_t count, size_t size) {
    void *array = from->memory ? from->memory + from->used : NULL;
    from->used += (count * size / 256 + 1) * 256;
    return array;
}

static size_t carve_arrays(instance *self) {
    const job *work = self->work;
    device_job *out = &self->on_device;
    const size_t atoms = (size_t)work->atoms, number = out->is_double ? 8 : 4;
    const size_t row = SUMS * sizeof(double);
    carver from = {self->memory, 0};
    out->state = carve(&from, 1, sizeof *out->state);
    out->atom = carve(&from, atoms, 4 * number);
    out->planned_charges = carve(&from, atoms, sizeof(double));
    out->charge_rows = carve(&from, (size_t)out->load_blocks, row);
    out->mesh_rows = carve(&from, (size_t)out->mesh_row_count, row);
    out->pair_rows = carve(&from, (size_t)out->pair_row_count, row);
    if (job_uses_mesh(work) || (work->terms & COULOMB_TERM_PAIRS)) {
        out->bin_fill = carve(&from, job_bin_count(work) + 1, sizeof(int));
        out->bin_start = carve(&from, job_bin_count(work) + 1, sizeof(int));
        out->arrival = carve(&from, atoms, sizeof(int));
        out->sort_key = carve(&from, atoms, sizeof *out->sort_key);
        out->order_of_atoms = carve(&from, atoms, sizeof(int));
    }
    if (work->terms & COULOMB_TERM_PAIRS)
        out->sorted_atom = carve(&from, atoms, 4 * number);
    if (job_uses_real_space(work)) {
        out->listed_start = carve(&from, atoms + 1, sizeof(int32_t));
        out->listed_partner = carve(&from, (size_t)work->listed->start[atoms], sizeof(int32_t));
        out->listed_scale = carve(&from, (size_t)work->listed->start[atoms], sizeof(double));
        out->pair_field = carve(&from, atoms, 4 * number);
    }
    if (job_uses_mesh(work)) {
        out->grid_vectors = job_grid_points(work) * number / 16 + 1;
        out->real_grid = carve(&from, out->grid_vectors, 16);
        out->spectrum = carve(&from, job_spectrum_points(work), 2 * number);
        self->fft_work_area = carve(&from, fft_work_bytes(self->fft), 1);
    }
    if (job_uses_waves(work)) {
        out->mode = carve(&from, (size_t)work->modes, sizeof *work->mode);
        out->spectrum = carve(&from, (size_t)work->modes, 2 * number);
        out->wave_field = carve(&from, atoms, 4 * number);
    }
    return from.used;
}

static void describe(const job *work, device_job *out) {
    *out = (device_job){
        .atoms = work->atoms,
        .is_double = work->precision == COULOMB_PRECISION_DOUBLE,
        .allows_overlap = work->allows_overlap,
        .terms = work->terms,
        .constants = work->constants,
        .io.array_type = work->io.array_type,
        .bin_count = (int)job_bin_count(work),
        .smooth = {NULL, work->smooth->range, work->smooth->pieces_per_unit},
        .filter = {NULL, work->filter->range, work->filter->pieces_per_unit},
        .cutoff = work->cutoff,
        .order = job_uses_mesh(work) ? work->order : 0,
        .mesh_headroom = fmax(1, 0.5 + 1.5 * work->atoms_per_mesh_cell),
        .modes = work->modes,
    };
    memcpy(out->bins, work->bins, sizeof out->bins);
    memcpy(out->grid, work->grid, sizeof out->grid);
    memcpy(out->to_mesh, work->to_mesh, sizeof out->to_mesh);
    out->load_blocks = load_row_count(out);
    if (job_uses_mesh(work))
        out->mesh_row_count = solve_row_count(out);
    if (job_uses_waves(work))
        out->mesh_row_count = waves_row_count(out);
    if (job_uses_real_space(work))
        out->pair_row_count = pairs_row_count(out);
}

static coulomb_status acquire_shared(instance *self, fault *why) {
    const job *work = self->work;
    device_job *out = &self->on_device;
    TRY(device_table_acquire(work->smooth, work->precision, &out->smooth.coefficients, why));
    TRY(device_table_acquire(work->filter, work->precision, &out->filter.coefficients, why));
    if (!job_uses_mesh(work))
        return COULOMB_OK;
    TRY(device_table_acquire(work->window, work->precision, &out->window, why));
    for (int axis = 0; axis < 3; axis++)
        TRY(device_table_acquire(work->deconvolution[axis], work->precision,
                                 &out->deconvolution[axis], why));
    return fft_acquire(work, &self->fft, why);
}

static coulomb_status map_host_memory(instance *self, fault *why) {
    const job_io *host = &self->work->io;
    job_io *out = &self->on_device.io;
    TRY_CUDA(cudaHostAlloc((void **)&self->mail, sizeof *self->mail, cudaHostAllocMapped));
    memset(self->mail, 0, sizeof *self->mail);
    const struct {
        void *device_address;
        const void *host_address;
    } mapping[] = {
        {&self->on_device.mail, self->mail},  {&out->positions, host->positions},
        {&out->charges, host->charges},       {&out->forces, host->forces},
        {&out->potentials, host->potentials}, {&out->result, host->result},
        {&out->succeeded, host->succeeded},
    };
    for (size_t i = 0; i < sizeof mapping / sizeof *mapping; i++)
        TRY_CUDA(cudaHostGetDevicePointer(mapping[i].device_address,
                                          (void *)mapping[i].host_address, 0));
    return COULOMB_OK;
}

static coulomb_status upload(const instance *self, fault *why) {
    const job *work = self->work;
    const device_job *out = &self->on_device;
    const size_t atoms = (size_t)work->atoms, listed = (size_t)work->listed->start[atoms];
    const device_state first_state = {.problem = NO_PROBLEM};
    const struct {
        const void *target, *source;
        size_t bytes;
    } copy[] = {
        {out->state, &first_state, sizeof first_state},
        {out->planned_charges, work->planned_charges, atoms * sizeof(double)},
        {out->listed_start, work->listed->start, (atoms + 1) * sizeof(int32_t)},
        {out->listed_partner, work->listed->partner, listed * sizeof(int32_t)},
        {out->listed_scale, work->listed->scale, listed * sizeof(double)},
        {out->mode, work->mode, (size_t)work->modes * sizeof *work->mode},
    };
    TRY_CUDA(cudaMemsetAsync(self->memory, 0, self->bytes, self->stream));
    for (size_t i = 0; i < sizeof copy / sizeof *copy; i++)
        if (copy[i].target && copy[i].bytes)
            TRY_CUDA(cudaMemcpyAsync((void *)copy[i].target, copy[i].source, copy[i].bytes,
                                     cudaMemcpyHostToDevice, self->stream));
    TRY_CUDA(cudaStreamSynchronize(self->stream));
    return COULOMB_OK;
}

static coulomb_status build(instance *self, fault *why) {
    const job *work = self->work;
    int least_urgent = 0, most_urgent = 0;
    TRY_CUDA(cudaDeviceGetStreamPriorityRange(&least_urgent, &most_urgent));
    TRY_CUDA(cudaStreamCreateWithPriority(&self->stream, cudaStreamNonBlocking,
                                          work->atoms <= small_system_atoms ? most_urgent
                                                                            : least_urgent));
    describe(work, &self->on_device);
    TRY(acquire_shared(self, why));
    TRY(map_host_memory(self, why));
    const size_t bytes = carve_arrays(self);
    TRY_CUDA(cudaMallocAsync((void **)&self->memory, bytes, self->stream));
    self->bytes = carve_arrays(self);
    bytes_in_use += bytes;
    TRY(upload(self, why));

    /* The cell list needs a fresh sort in every step; the mesh only a fairly recent one. */
    const bool has_pairs = work->terms & COULOMB_TERM_PAIRS;
    if (has_pairs || job_uses_mesh(work))
        TRY(graph_build(self, true, &self->sorting_step, why));
    if (!has_pairs)
        TRY(graph_build(self, false, &self->plain_step, why));
    self->needs_sort = true;
    return COULOMB_OK;
}

coulomb_status instance_create(const job *work, instance **out, fault *why) {
    runtime_enter();
    instance *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    self->work = work;
    const coulomb_status status = build(self, why);
    if (status == COULOMB_OK)
        *out = self;
    else
        instance_destroy(self);
    return status;
}

void instance_destroy(instance *self) {
    runtime_enter();
    if (self->memory)
        cudaFreeAsync(self->memory, self->stream);
    if (self->stream) {
        cudaStreamSynchronize(self->stream);
        cudaStreamDestroy(self->stream);
    }
    if (self->plain_step)
        cudaGraphExecDestroy(self->plain_step);
    if (self->sorting_step)
        cudaGraphExecDestroy(self->sorting_step);
    if (self->mail)
        cudaFreeHost(self->mail);
    fft_release(self->fft);
    const device_job *held = &self->on_device;
    device_table_release(held->smooth.coefficients);
    device_table_release(held->filter.coefficients);
    device_table_release(held->window);
    for (int axis = 0; axis < 3; axis++)
        device_table_release(held->deconvolution[axis]);
    bytes_in_use -= self->bytes;
    free(self);
}
