#include "tests/bench/processes.h"

#include "client/cli/report.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void *share_with_clients(size_t bytes) {
    void *shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED)
        return shared;
    say("cannot share memory with the clients: %s", strerror(errno));
    return NULL;
}

pid_t start_client(void) {
    const pid_t child = fork();
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (child < 0)
        say("cannot start a client: %s", strerror(errno));
    return child;
}
