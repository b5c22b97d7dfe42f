#include "tests/starve/ledger.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MOST_HOLDINGS = 1 << 16, MOST_ATTEMPTS = 1 << 15, MOST_PRINTED = 20, TEXT_BYTES = 96 };

enum { PATIENCE_SECONDS = 60 };

static const char descriptor_variable[] = "COULOMB_TEST_LEDGER";

/* What the two processes share. */
static struct {
    atomic_long countdown, held[SIDES], survivors;
    atomic_int attempt, refused_side;
    atomic_uint armed_sides;
    atomic_bool lasts;
    const void *_Atomic refused_caller;
    sem_t eviction_asked, eviction_done;
    char refused_site[TEXT_BYTES];
    char label[MOST_ATTEMPTS][TEXT_BYTES];
} * shared;

typedef struct holding {
    const void *handle, *caller;
    holding_kind kind;
    int attempt; /* 0 between attempts */
} holding;

static ledger_side own_side;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static holding holdings[MOST_HOLDINGS];
static long holding_count;

static void insist(bool is_so, const char *otherwise) {
    if (is_so)
        return;
    fprintf(stderr, "the ledger %s\n", otherwise);
    abort();
}

static int make_inherited_file(void) {
    const int fd = memfd_create("ledger", 0);
    char number[16];
    snprintf(number, sizeof number, "%d", fd);
    insist(ftruncate(fd, sizeof *shared) == 0 && setenv(descriptor_variable, number, 1) == 0,
           "cannot make its file");
    return fd;
}

__attribute__((constructor(101))) static void open_ledger(void) {
    const char *inherited = getenv(descriptor_variable);
    own_side = inherited ? SIDE_DAEMON : SIDE_CLIENT;
    const int fd = inherited ? (int)strtol(inherited, NULL, 10) : make_inherited_file();
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    insist(shared != MAP_FAILED, "cannot map its file");
    shared->held[own_side] = 0;
    sem_init(&shared->eviction_asked, true, 0);
    sem_init(&shared->eviction_done, true, 0);
}

__attribute__((destructor)) static void close_ledger(void) {
    if (own_side == SIDE_DAEMON)
        ledger_print_held();
}

static void name_site(const void *caller, char text[TEXT_BYTES]) {
    Dl_info object = {.dli_fname = "?"};
    dladdr(caller, &object);
    const size_t offset = (uintptr_t)caller - 1 - (uintptr_t)object.dli_fbase;
    snprintf(text, TEXT_BYTES, "%.60s+%#zx", basename(object.dli_fname), offset);
}

void ledger_arm(const char *label, long nth, unsigned sides, bool lasts) {
    const int attempt = shared->attempt + 1;
    insist(attempt < MOST_ATTEMPTS, "has seen too many attempts");
    snprintf(shared->label[attempt], TEXT_BYTES, "%s", label);
    shared->attempt = attempt;
    shared->survivors = 0;
    shared->refused_side = SIDES;
    shared->lasts = lasts;
    shared->countdown = nth;
    shared->armed_sides = sides;
}

ledger_side ledger_disarm(void) {
    shared->armed_sides = 0;
    /* Whoever has taken the last count is about to say so. */
    if (atomic_exchange(&shared->countdown, 0) <= 0)
        while (shared->refused_side == SIDES)
            sched_yield();
    return shared->refused_side;
}

const char *ledger_refused_site(void) {
    return shared->refused_site;
}

long ledger_held(ledger_side side) {
    return shared->held[side];
}

long ledger_survivors(void) {
    return shared->survivors;
}

void ledger_print_held(void) {
    pthread_mutex_lock(&lock);
    for (long i = 0; i < holding_count && i < MOST_PRINTED; i++) {
        char site[TEXT_BYTES];
        name_site(holdings[i].caller, site);
        fprintf(stderr, "still held: what %s took in %s\n", site,
                holdings[i].attempt ? shared->label[holdings[i].attempt] : "no attempt");
    }
    pthread_mutex_unlock(&lock);
}

bool ledger_evict(void) {
    const struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    return sem_post(&shared->eviction_asked) == 0 &&
           sem_timedwait(&shared->eviction_done, &deadline) == 0;
}

void ledger_serve_evictions(void (*evict)(void)) {
    for (;;)
        if (sem_wait(&shared->eviction_asked) == 0) {
            evict();
            sem_post(&shared->eviction_done);
        }
}

bool ledger_refuses(const void *caller) {
    if (!(shared->armed_sides >> own_side & 1))
        return false;
    if (shared->countdown-- == 1) {
        name_site(caller, shared->refused_site);
        shared->refused_caller = caller;
        shared->refused_side = own_side;
    } else if (!shared->lasts || shared->refused_side != (int)own_side ||
               shared->refused_caller != caller) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

void ledger_enter(holding_kind kind, const void *handle, const void *caller) {
    if (!handle)
        return;
    const int attempt = shared->armed_sides >> own_side & 1 ? shared->attempt : 0;
    pthread_mutex_lock(&lock);
    insist(holding_count < MOST_HOLDINGS, "is full");
    holdings[holding_count++] = (holding){handle, caller, kind, attempt};
    shared->held[own_side] = holding_count;
    shared->survivors += attempt != 0;
    pthread_mutex_unlock(&lock);
}

void ledger_strike(holding_kind kind, const void *handle) {
    if (!handle)
        return;
    pthread_mutex_lock(&lock);
    for (long i = holding_count - 1; i >= 0; i--)
        if (holdings[i].handle == handle && holdings[i].kind == kind) {
            shared->survivors -= holdings[i].attempt && holdings[i].attempt == shared->attempt;
            holdings[i] = holdings[--holding_count];
            shared->held[own_side] = holding_count;
            break;
        }
    pthread_mutex_unlock(&lock);
}

bool ledger_is_in_daemon(void) {
    return own_side == SIDE_DAEMON;
}
