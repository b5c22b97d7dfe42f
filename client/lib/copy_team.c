/* The caller posts a job as lanes of chunks, and takes chunks like any helper. So it never waits
 * for a helper to wake, but only for chunks that have been begun. A helper reads the job only while
 * it holds a chunk, which keeps the job alive however late the helper comes. */
#include "client/lib/copy_team.h"

#include "client/lib/api.h"
#include "client/lib/copy_trial.h"
#include "client/lib/cores.h"
#include "protocol/model/clock.h"

#include <fenv.h>
#include <limits.h>
#include <linux/futex.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    USUAL_THREADS = 8, /* with the caller; on 16 Xeon cores, 12 can slow its own work */
    MOST_THREADS = 16,
    LEAST_SHARED_BYTES = 256 << 10,
    BYTES_FOR_A_THREAD = 64 << 10,
    LEAST_CHUNK_BYTES = 16 << 10,
    MOST_CHUNKS = 256,
    LONE_PAUSES = 2, /* a single step does not repay the starting of threads */
    APART = 128,     /* cache lines are fetched in pairs */
};

/* A spinning thread yields this often. A longer break in its spinning than the second figure means
 * that another thread has wanted its core. */
static const double yield_seconds = 20e-6, displaced_seconds = 40e-6;
static const double least_nap_seconds = 100e-6, affinity_seconds = 0.1;

/* A caller that seems slower than this has lost its core during the copy. */
static const double least_bytes_per_second = 4e9;

typedef struct helper {
    copy_team *team;
    int number; /* from 1; the caller is 0 */
    pthread_t thread;
} helper;

struct copy_team {
    /* The caller's alone. */
    pid_t process;
    int most_threads, helper_count, pauses;
    int quota; /* in cores; 0 until it is needed */
    cpu_set_t cores;
    pthread_t cores_thread;
    double cores_until;
    bool may_grow, has_copied;
    size_t step_bytes;
    copy_pace pace;
    copy_trial trial;
    helper helpers[MOST_THREADS - 1];

    /* What spinning helpers watch. */
    alignas(APART) atomic_uint posted; /* a futex */
    atomic_int lane_count;
    atomic_bool is_closing;
    _Atomic double spin_from, spin_until;

    alignas(APART) atomic_int sleepers;
    atomic_llong displaced_nanoseconds;

    alignas(APART) copy_job job;
    size_t chunk_items;
    fenv_t environment;

    struct {
        alignas(
            APART) _Atomic uint64_t chunks; /* the end in the upper half, the next in the lower */
    } lanes[MOST_THREADS];
    alignas(APART) atomic_bool is_done[MOST_CHUNKS];
};

static atomic_int helpers_in_process;

static void forget_helpers(void) {
    helpers_in_process = 0;
}

__attribute__((constructor)) static void follow_forks(void) {
    pthread_atfork(NULL, NULL, forget_helpers);
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t divide_up(size_t a, size_t b) {
    return (a + b - 1) / b;
}

/* ---- Any thread ---- */

/* Returns false if the lane has no chunk left. */
static bool copy_a_chunk(copy_team *self, int lane, bool is_helper) {
    _Atomic uint64_t *chunks = &self->lanes[lane].chunks;
    uint64_t taken = atomic_load_explicit(chunks, memory_order_relaxed);
    if ((uint32_t)taken < taken >> 32) /* looking first spares an empty lane's cache line */
        taken = atomic_fetch_add(chunks, 1);
    const size_t chunk = (uint32_t)taken;
    if (chunk >= taken >> 32)
        return false;
    if (is_helper)
        fesetenv(&self->environment);
    const size_t first = chunk * self->chunk_items;
    self->job.copy(self->job.context, first, smaller(first + self->chunk_items, self->job.items));
    atomic_store_explicit(&self->is_done[chunk], true, memory_order_release);
    return true;
}

/* One round of a spin. */
static void spin_or_yield(double now, double *next_yield) {
    if (now < *next_yield) {
        for (int n = 0; n < 4; n++)
            spin_pause();
        return;
    }
    sched_yield();
    *next_yield = clock_seconds() + yield_seconds;
}

/* ---- Helpers ---- */

static void sleep_for_job(copy_team *self, unsigned seen, const struct timespec *limit) {
    self->sleepers++;
    syscall(SYS_futex, &self->posted, FUTEX_WAIT_PRIVATE, seen, limit, NULL, 0);
    self->sleepers--;
}

static void await_job(copy_team *self, unsigned seen) {
    double now = clock_seconds(), next_yield = now + yield_seconds;
    while (self->posted == seen) {
        const double before = now, early = self->spin_from - now;
        const bool is_over = now >= self->spin_until;
        if (is_over || early > least_nap_seconds) {
            const struct timespec nap = clock_span(fmax(early, 0));
            sleep_for_job(self, seen, is_over ? NULL : &nap);
            now = clock_seconds();
            continue;
        }
        spin_or_yield(now, &next_yield);
        now = clock_seconds();
        if (now - before > displaced_seconds)
            self->displaced_nanoseconds += (long long)(1e9 * (now - before));
    }
}

static void *help(void *argument) {
    const helper *own = argument;
    copy_team *self = own->team;
    pthread_setname_np(pthread_self(), "coulomb-copy");
    for (unsigned seen = self->posted; !self->is_closing; seen = self->posted) {
        const int lanes = self->lane_count;
        for (int n = 0; n < lanes; n++)
            while (copy_a_chunk(self, (own->number + n) % lanes, true))
                continue;
        await_job(self, seen);
    }
    return NULL;
}

/* ---- The team's size ---- */

static void wake_helpers(copy_team *self) {
    self->posted++;
    if (self->sleepers)
        syscall(SYS_futex, &self->posted, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void end_helpers(copy_team *self) {
    self->is_closing = true;
    wake_helpers(self);
    int cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    for (; self->helper_count > 0; helpers_in_process--)
        pthread_join(self->helpers[--self->helper_count].thread, NULL);
    pthread_setcancelstate(cancelling, NULL);
    self->is_closing = false;
}

/* A thread inherits its starter's cores and signal mask. A fault of its own must still reach the
 * process's handler, which may be guarding the caller's pages. */
static bool start_helper(copy_team *self) {
    helper *own = &self->helpers[self->helper_count];
    *own = (helper){.team = self, .number = self->helper_count + 1};
    sigset_t all, callers;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGFPE);
    sigdelset(&all, SIGILL);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    const bool has_started = pthread_create(&own->thread, NULL, help, own) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    self->helper_count += has_started;
    return has_started;
}

/* A caller may bind itself at any time, but asking is a system call. */
static void follow_cores(copy_team *self, double now) {
    if (now < self->cores_until && pthread_equal(self->cores_thread, pthread_self()))
        return;
    const cpu_set_t cores = cores_of_thread();
    if (!CPU_EQUAL(&cores, &self->cores))
        end_helpers(self);
    self->cores = cores;
    self->cores_thread = pthread_self();
    self->cores_until = now + affinity_seconds;
    self->may_grow = true;
}

/* The helpers of all connections together leave a core for the caller and one for the daemon. */
static void grow_for(copy_team *self, size_t bytes) {
    const int wanted = (int)smaller(bytes / BYTES_FOR_A_THREAD, self->most_threads) - 1;
    while (self->may_grow && self->helper_count < wanted) {
        if (!self->quota)
            self->quota = (int)fmax(cores_in_quota(""), 1);
        const int spare = (int)smaller(CPU_COUNT(&self->cores), self->quota) - 2;
        self->may_grow = ++helpers_in_process <= spare && start_helper(self);
        helpers_in_process -= !self->may_grow;
    }
}

/* ---- The caller ---- */

static void set_window(copy_team *self, spin_window window) {
    atomic_store_explicit(&self->spin_from, window.from, memory_order_relaxed);
    atomic_store_explicit(&self->spin_until, window.until, memory_order_relaxed);
}

/* A job whose progress counts has one lane, so that it is done from the front. Otherwise each
 * thread starts on a lane of its own, whose target its cache may still hold. Returns the chunks. */
static size_t post(copy_team *self, const copy_job *job) {
    const size_t least = divide_up(LEAST_CHUNK_BYTES, job->item_bytes),
                 even = divide_up(job->items, MOST_CHUNKS);
    self->job = *job;
    self->chunk_items = divide_up(least > even ? least : even, COPY_GRAIN) * COPY_GRAIN;
    fegetenv(&self->environment);
    const size_t chunks = divide_up(job->items, self->chunk_items),
                 lanes = job->progress ? 1 : self->helper_count + 1;
    for (size_t chunk = 0; chunk < chunks; chunk++)
        atomic_store_explicit(&self->is_done[chunk], false, memory_order_relaxed);
    for (uint64_t lane = 0; lane < lanes; lane++)
        atomic_store_explicit(&self->lanes[lane].chunks,
                              chunks * (lane + 1) / lanes << 32 | chunks * lane / lanes,
                              memory_order_release);
    atomic_store_explicit(&self->lane_count, (int)lanes, memory_order_relaxed);
    wake_helpers(self);
    return chunks;
}

/* Returns how many leading chunks are done now, and tells of any further stride among them. */
static size_t follow_front(const copy_team *self, size_t known, size_t chunks) {
    size_t front = known;
    while (front < chunks && atomic_load_explicit(&self->is_done[front], memory_order_acquire))
        front++;
    const copy_progress *progress = self->job.progress;
    if (progress && front < chunks) {
        const size_t strides = front * self->chunk_items / progress->stride;
        if (strides > known * self->chunk_items / progress->stride)
            progress->tell(progress->listener, strides * progress->stride);
    }
    return front;
}

/* Returns how long the caller would have taken alone, going by its own share. */
static double run_together(copy_team *self, const copy_job *job) {
    const size_t chunks = post(self, job);
    const double started = clock_seconds();
    size_t front = 0, own = 0;
    for (int lane = 0, lanes = self->lane_count; lane < lanes; lane++)
        for (; copy_a_chunk(self, lane, false); own++)
            if (job->progress)
                front = follow_front(self, front, chunks);
    const double ended = clock_seconds();
    for (double next_yield = ended + yield_seconds;
         (front = follow_front(self, front, chunks)) < chunks;)
        spin_or_yield(clock_seconds(), &next_yield);
    const double most = (double)(job->items * job->item_bytes) / least_bytes_per_second;
    return own ? fmin((ended - started) * (double)chunks / (double)own, most) : most;
}

static void run_alone(const copy_job *job) {
    const copy_progress *progress = job->progress;
    size_t done = 0;
    for (; progress && done + progress->stride < job->items; done += progress->stride) {
        job->copy(job->context, done, done + progress->stride);
        progress->tell(progress->listener, done + progress->stride);
    }
    job->copy(job->context, done, job->items);
}

static bool finds_help(copy_team *self, size_t bytes) {
    if (!self || bytes < LEAST_SHARED_BYTES || self->most_threads == 1 ||
        self->process != this_process())
        return false;
    const double now = clock_seconds();
    self->has_copied = true;
    self->step_bytes += bytes;
    if (!pace_begin_copy(&self->pace, bytes, now) || self->pauses < LONE_PAUSES ||
        self->trial.is_alone)
        return false;
    follow_cores(self, now);
    grow_for(self, bytes);
    return self->helper_count > 0;
}

void copy_team_run(copy_team *self, const copy_job *job) {
    if (!finds_help(self, job->items * job->item_bytes)) {
        run_alone(job);
        return;
    }
    const double started = clock_seconds();
    set_window(self, pace_window_in_copy(&self->pace, started));
    int cancelling; /* helpers read the job from the caller's stack */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    const double alone = run_together(self, job), ended = clock_seconds();
    pthread_setcancelstate(cancelling, NULL);
    pace_end_copy(&self->pace, alone - (ended - started),
                  1e-9 * (double)atomic_exchange(&self->displaced_nanoseconds, 0), ended);
}

void copy_team_end_step(copy_team *self, const void *system) {
    if (self && self->step_bytes) {
        trial_end_step(&self->trial, system, self->step_bytes, clock_seconds());
        self->step_bytes = 0;
    }
    copy_team_pause(self, GAP_CALLER);
}

void copy_team_pause(copy_team *self, copy_gap gap) {
    if (!self || !self->has_copied)
        return;
    self->has_copied = false;
    self->pauses += self->pauses < LONE_PAUSES;
    const spin_window window = pace_begin_gap(&self->pace, gap, clock_seconds());
    set_window(self, self->trial.is_alone ? (spin_window){0, 0} : window);
}

coulomb_status copy_team_open(copy_team **out, fault *why) {
    const char *text = getenv("COULOMB_COPY_THREADS");
    long threads = USUAL_THREADS;
    if (text && *text) {
        char *end = NULL;
        threads = strtol(text, &end, 10);
        if (*end || threads < 1)
            return FAIL(why, COULOMB_E_INVALID,
                        "COULOMB_COPY_THREADS must be a whole number from 1 up, not '%s'", text);
    }
    copy_team *self = *out = aligned_alloc(alignof(copy_team), sizeof *self);
    if (!self)
        return FAIL_MEMORY(why);
    memset(self, 0, sizeof *self);
    self->process = this_process();
    self->most_threads = (int)smaller((size_t)threads, MOST_THREADS);
    return COULOMB_OK;
}

void copy_team_close(copy_team *self) {
    if (self && self->process == getpid())
        end_helpers(self);
    free(self);
}
