/* A back end for tests, which passes all on to the real one but misbehaves on cue. The cues are in
 * cues.h. */
#include "kernels/engine/backend.h"
#include "tests/faulty/cues.h"
#include "tests/faulty/device.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static const backend *wrapped;

/* The dispatcher's alone. */
static const instance *iterating;

/* The module's table under another name, since this one is filled in as it loads. */
__attribute__((visibility("default"))) backend faulty_table __asm__(BACKEND_SYMBOL);

static void note_holding(void) {
    close(open(CUE_HELD, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

static void hold(void) {
    note_holding();
    while (access(CUE_RELEASE, F_OK) != 0)
        usleep(1000);
}

static coulomb_status faulty_create(const job *work, instance **out, fault *why) {
    if (work->atoms == CUE_ATOMS_HOLD)
        hold();
    if (work->atoms == CUE_ATOMS_POISON)
        TRY(device_break(true, why));
    TRY(device_fill(access(CUE_FULL, F_OK) == 0, why));
    return wrapped->create(work, out, why);
}

static coulomb_status faulty_submit(instance *self, const step_input *step, const step_route *route,
                                    fault *why) {
    if (step->lambda == CUE_LAMBDA_HOLD)
        hold();
    if (step->lambda == CUE_LAMBDA_POISON || unlink(CUE_FAULT_ONCE) == 0)
        TRY(device_break(step->lambda == CUE_LAMBDA_POISON, why));
    step_input plain = *step;
    if (iterating == self)
        iterating = NULL;
    if (step->lambda == CUE_LAMBDA_ITERATE) {
        plain.flags &= ~(uint32_t)STEP_ITERATES;
        if (access(CUE_RELEASE, F_OK) != 0) {
            plain.flags &= ~(uint32_t)STEP_SIGNALS;
            iterating = self;
        }
    }
    return wrapped->submit(self, &plain, route, why);
}

static coulomb_status faulty_poll(instance *self, bool is_overdue, bool *finished,
                                  step_problem *problem, fault *why) {
    TRY(wrapped->poll(self, is_overdue, finished, problem, why));
    if (self == iterating && *finished && *problem == NO_PROBLEM) {
        note_holding();
        *problem = PROBLEM(PROBLEM_UNSOLVED, 0, 0);
    }
    return COULOMB_OK;
}

static bool faulty_is_broken(const device_context *device) {
    return device_pretends_to_be_broken() || wrapped->is_broken(device);
}

__attribute__((constructor)) static void wrap_real_module(void) {
    Dl_info self;
    char own_path[PATH_MAX], path[PATH_MAX];
    dladdr(&wrapped, &self);
    snprintf(own_path, sizeof own_path, "%s", self.dli_fname);
    snprintf(path, sizeof path, "%s/%s", dirname(own_path), REAL_MODULE);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    wrapped = module ? dlsym(module, BACKEND_SYMBOL) : NULL;
    if (!wrapped) /* the engine refuses a table without a version */
        return;
    faulty_table = *wrapped;
    faulty_table.create = faulty_create;
    faulty_table.submit = faulty_submit;
    faulty_table.poll = faulty_poll;
    faulty_table.is_broken = faulty_is_broken;
}
