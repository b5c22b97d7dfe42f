/* The embedded engine in a program that uses the GPU itself. */
#include "tests/support/compare.h"
#include "tests/support/gpu.h"
#include "tests/support/space.h"

#include <string.h>

enum { ATOMS = 2000, BYTES = sizeof(double[3 * ATOMS]) };

/* From cuda.h. */
enum { NOT_READY = 600, POOL_THRESHOLD = 4, POOL_MOST_RESERVED = 6, PINNED_AND_MAPPED = 2 };

static sample ions;
static outputs got, wanted;

static const coulomb_options meshed = {.size = sizeof meshed, .method = COULOMB_METHOD_ESP};

/* Waits until a word is not 0, but for 20 s at most. */
static const char waiting_kernel[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .entry await(.param .u64 place) {\n"
    "  .reg .u64 word, now, end; .reg .u32 value; .reg .pred waits;\n"
    "  ld.param.u64 word, [place];\n"
    "  mov.u64 end, %globaltimer; add.u64 end, end, 20000000000;\n"
    "again:\n"
    "  ld.volatile.u32 value, [word]; mov.u64 now, %globaltimer;\n"
    "  setp.eq.u32 waits, value, 0; setp.lt.and.u64 waits, now, end, waits;\n"
    "  @waits bra again;\n"
    "  ret;\n}\n";

static void launch_waiting(void *stream, const volatile uint32_t *word) {
    static void *kernel;
    void *module = NULL;
    if (!kernel) {
        GPU("cuModuleLoadData", &module, waiting_kernel);
        GPU("cuModuleGetFunction", &kernel, module, "await");
    }
    GPU("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){(void *)&word}, NULL);
}

/* Keeps the stream busy until the word is set. */
static volatile uint32_t *hold(void *stream) {
    volatile uint32_t *word = NULL;
    GPU("cuMemHostAlloc", &word, sizeof *word, PINNED_AND_MAPPED);
    *word = 0;
    launch_waiting(stream, word);
    return word;
}

static coulomb_status step_on(coulomb_system *resident, void *stream, void *positions,
                              void *forces) {
    const coulomb_views views = {sizeof views, .stream = stream, .positions.data = positions,
                                 .forces.data = forces};
    return coulomb_evaluate(resident, STEP(.cell = ions.cell, .views = &views), NULL);
}

static void assert_right_forces(const void *forces) {
    gpu_copy(got.forces, forces, BYTES);
    direct_sum(&ions, &wanted);
    assert_at_most(force_error(&ions, &got, &wanted), 1e-4);
}

static void make_ions(void) {
    assert_true(gpu_start());
    sample_ions(&ions, ATOMS);
}

TEST(a_step_takes_its_place_on_the_callers_stream) {
    make_ions();
    coulomb_system *resident = create(&ions, &meshed);
    void *stream = gpu_stream(), *positions = gpu_array(ions.positions, BYTES),
         *forces = gpu_array(NULL, BYTES);
    assert_ok(step_on(resident, stream, positions, forces));
    sample_shake(&ions, 0.1); /* so that the step is repeated for a check, */
    ions.positions[0] += 0.6; /* and for a stale list */
    void *later = gpu_array(ions.positions, BYTES);
    volatile uint32_t *word = hold(stream);
    GPU("cuMemcpyAsync", positions, later, (size_t)BYTES, stream);
    const coulomb_views views = {sizeof views, .stream = stream, .positions.data = positions,
                                 .forces.data = forces};
    assert_ok(coulomb_submit(resident, STEP(.views = &views)));
    GPU("cuMemsetD8Async", positions, 0xff, (size_t)BYTES, stream);
    assert_ok(coulomb_set_timeout(world.connection, 0.05));
    assert_fails(coulomb_wait(resident, NULL), COULOMB_E_TIMEOUT, "in time");
    assert_ok(coulomb_set_timeout(world.connection, 600));
    *word = 1;
    coulomb_result result = COULOMB_INIT(coulomb_result);
    assert_ok(coulomb_wait(resident, &result));
    assert_true(result.notes & COULOMB_NOTE_CHECKED);
    assert_right_forces(forces);
    GPU("cuStreamDestroy_v2", stream);
    assert_ok(step_on(resident, NULL, later, forces));
    assert_right_forces(forces);
    coulomb_destroy(resident);
}

/* CUDA loads a kernel at its first use, and may wait for all streams then. So one round goes first.
 */
TEST(steps_checks_and_new_plans_wait_for_no_other_stream) {
    void *other = gpu_stream(), *positions = gpu_array(NULL, BYTES),
         *forces = gpu_array(NULL, BYTES);
    for (int round = 0; round < 2; round++) {
        seed_random(5);
        make_ions();
        coulomb_system *resident = create(&ions, &meshed);
        volatile uint32_t *word = round ? hold(other) : NULL;
        for (int step = 0; step < 6; step++) {
            sample_shake(&ions, step == 2 ? 0.1 : 0.01);
            sample_scale(&ions, step == 4 ? 0.9 : 1);
            gpu_copy(positions, ions.positions, BYTES);
            assert_ok(step_on(resident, space_stream(), positions, forces));
        }
        assert_true(reported("systems.0.rechosen") > 0);
        if (word) {
            assert_int_equal(GPU_STATUS("cuStreamQuery", other), NOT_READY);
            *word = 1;
        }
        assert_right_forces(forces);
        coulomb_destroy(resident);
    }
}

TEST(what_a_kernel_could_not_use_is_refused_by_name) {
    make_ions();
    coulomb_system *resident = create(&ions, &meshed);
    void *positions = gpu_array(ions.positions, BYTES), *forces = gpu_array(NULL, BYTES),
         *pinned = NULL, *graph = NULL;
    GPU("cuMemHostAlloc", &pinned, (size_t)BYTES, 0);
    assert_fails(step_on(resident, NULL, ions.positions, forces), COULOMB_E_INVALID,
                 "'positions' is given as device memory, but is host");
    assert_fails(step_on(resident, NULL, positions, pinned), COULOMB_E_INVALID,
                 "'forces' is given as device memory, but is pinned");
    assert_fails(coulomb_evaluate(
                     resident,
                     STEP(.views = VIEWS(.forces = {.data = forces, .row_stride = 1 << 30})), NULL),
                 COULOMB_E_INVALID, "'forces' reaches past");
    assert_fails(
        coulomb_evaluate(
            resident, STEP(.views = VIEWS(.index_map = ions.types, .forces.data = forces)), NULL),
        COULOMB_E_INVALID, "'index_map' is given as device");
    GPU("cuStreamBeginCapture_v2", space_stream(), 1);
    const coulomb_status capturing = step_on(resident, space_stream(), positions, forces);
    GPU("cuStreamEndCapture", space_stream(), &graph);
    assert_fails(capturing, COULOMB_E_UNSUPPORTED, "capturing");
    assert_ok(step_on(resident, space_stream(), positions, forces));
    assert_right_forces(forces);
    coulomb_destroy(resident);
}

TEST(managed_and_pooled_memory_serve) {
    make_ions();
    coulomb_system *resident = create(&ions, &meshed);
    void *positions = NULL, *forces = NULL;
    GPU("cuMemAllocManaged", &positions, (size_t)BYTES, 1);
    GPU("cuMemAllocAsync", &forces, (size_t)BYTES, space_stream());
    memcpy(positions, ions.positions, BYTES);
    assert_ok(step_on(resident, space_stream(), positions, forces));
    assert_right_forces(forces);
    coulomb_destroy(resident);
}

static void *current_context(void) {
    void *context = NULL;
    GPU("cuCtxGetCurrent", &context);
    return context;
}

TEST(it_works_in_the_context_that_was_current) {
    make_ions();
    void *primary = current_context(), *own = NULL, *foreign = gpu_array(ions.positions, BYTES),
         *foreign_stream = space_stream();
    GPU("cuCtxCreate_v2", &own, 0, 0);
    void *positions = gpu_array(ions.positions, BYTES), *forces = gpu_array(NULL, BYTES);
    coulomb_connection *guest = connect_to("embedded");
    GPU("cuCtxPopCurrent_v2", &own);
    const coulomb_options *by_cufft = OPTIONS(.method = COULOMB_METHOD_PME, .grid = {44, 52, 68});
    coulomb_system *resident = create_on(guest, &ions, by_cufft);
    assert_ok(step_on(resident, NULL, positions, forces));
    assert_fails(step_on(resident, NULL, foreign, forces), COULOMB_E_INVALID,
                 "'positions' belongs to another CUDA context");
    assert_fails(step_on(resident, foreign_stream, positions, forces), COULOMB_E_INVALID,
                 "stream belongs to another");
    coulomb_disconnect(guest);
    assert_ptr_equal(current_context(), primary);
    GPU("cuCtxPushCurrent_v2", own);
    assert_right_forces(forces);
    GPU("cuCtxDestroy_v2", own);
}

TEST(each_device_has_its_own_engine) {
    int devices = 0;
    void *second = NULL;
    make_ions();
    GPU("cuDeviceGetCount", &devices);
    if (devices < 2)
        skip();
    void *on_first = gpu_array(ions.positions, BYTES);
    GPU("cuCtxCreate_v2", &second, 0, 1);
    coulomb_connection *guest = connect_to("embedded");
    coulomb_system *resident = create_on(guest, &ions, &meshed);
    void *forces = gpu_array(NULL, BYTES);
    assert_fails(step_on(resident, NULL, on_first, forces), COULOMB_E_INVALID,
                 "'positions' is on device 0");
    assert_ok(step_on(resident, NULL, gpu_array(ions.positions, BYTES), forces));
    assert_right_forces(forces);
    coulomb_disconnect(guest);
    GPU("cuCtxDestroy_v2", second);
}

static size_t free_bytes(void) {
    size_t available = 0, total = 0;
    GPU("cuMemGetInfo_v2", &available, &total);
    return available;
}

TEST(it_frees_its_memory_and_leaves_the_default_pool_alone) {
    make_ions();
    void *positions = gpu_array(ions.positions, BYTES), *forces = gpu_array(NULL, BYTES),
         *pool = NULL;
    size_t before = 0;
    for (int round = 0; round < 4; round++) {
        before = round == 1 ? free_bytes() : before; /* the first has loaded the kernels */
        coulomb_connection *guest = connect_to("embedded");
        assert_ok(step_on(create_on(guest, &ions, &meshed), NULL, positions, forces));
        coulomb_disconnect(guest);
    }
    assert_true(free_bytes() >= before);
    uint64_t threshold = 1, reserved = 1;
    GPU("cuDeviceGetDefaultMemPool", &pool, 0);
    GPU("cuMemPoolGetAttribute", pool, POOL_THRESHOLD, &threshold);
    GPU("cuMemPoolGetAttribute", pool, POOL_MOST_RESERVED, &reserved);
    assert_true(threshold == 0 && reserved == 0);
}

/* It comes last, since the context does not recover. */
TEST(a_fatal_error_is_returned) {
    make_ions();
    coulomb_system *resident = create(&ions, &meshed);
    void *positions = gpu_array(ions.positions, BYTES), *forces = gpu_array(NULL, BYTES);
    assert_ok(step_on(resident, space_stream(), positions, forces));
    volatile uint32_t *word = hold(space_stream());
    launch_waiting(space_stream(), NULL);
    assert_ok(coulomb_submit(
        resident, STEP(.views = VIEWS(.positions.data = positions, .forces.data = forces))));
    *word = 1;
    assert_fails(coulomb_wait(resident, NULL), COULOMB_E_DEVICE, "illegal");
    assert_fails(coulomb_submit(resident, STEP(.positions = ions.positions)), COULOMB_E_DEVICE,
                 "new process");
    coulomb_destroy(resident);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_frees_its_memory_and_leaves_the_default_pool_alone),
        cmocka_unit_test(a_step_takes_its_place_on_the_callers_stream),
        cmocka_unit_test(steps_checks_and_new_plans_wait_for_no_other_stream),
        cmocka_unit_test(what_a_kernel_could_not_use_is_refused_by_name),
        cmocka_unit_test(managed_and_pooled_memory_serve),
        cmocka_unit_test(it_works_in_the_context_that_was_current),
        cmocka_unit_test(each_device_has_its_own_engine),
        cmocka_unit_test(a_fatal_error_is_returned),
    };
    return RUN_SUITE(tests);
}
