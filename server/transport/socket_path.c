#include "server/transport/socket_path.h"

#include "server/admin/config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct claim {
    const char *path; /* the listener's */
    char lock_path[SOCKET_PATH_BYTES + 8];
    int lock;
} claim;

static claim claims[MAX_LISTENERS];
static int claim_count;

static bool is_abandoned(const endpoint *place) {
    const struct sockaddr_un address = endpoint_address(place);
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool refused = probe >= 0 &&
                         connect(probe, (const struct sockaddr *)&address, sizeof address) != 0 &&
                         errno == ECONNREFUSED;
    if (probe >= 0)
        close(probe);
    return refused;
}

static coulomb_status clear_path(const endpoint *place, fault *why) {
    struct stat file;
    if (lstat(place->path, &file) != 0)
        return COULOMB_OK;
    if (!S_ISSOCK(file.st_mode))
        return FAIL(why, COULOMB_E_SYSTEM, "%s exists and is not a socket", place->path);
    if (!is_abandoned(place))
        return FAIL(why, COULOMB_E_SYSTEM, "another program is listening at %s", place->path);
    unlink(place->path);
    return COULOMB_OK;
}

coulomb_status socket_path_claim(const endpoint *place, fault *why) {
    claim *next = &claims[claim_count];
    next->path = place->path;
    snprintf(next->lock_path, sizeof next->lock_path, "%s.lock", place->path);
    next->lock = open(next->lock_path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (next->lock < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot listen at %s: %s", place->text, strerror(errno));
    if (flock(next->lock, LOCK_EX | LOCK_NB) != 0) {
        close(next->lock);
        return FAIL(why, COULOMB_E_SYSTEM, "a daemon is already listening at %s", place->path);
    }
    const coulomb_status status = clear_path(place, why);
    if (status == COULOMB_OK) {
        claim_count++;
    } else {
        unlink(next->lock_path);
        close(next->lock);
    }
    return status;
}

void socket_paths_release(void) {
    while (claim_count > 0) {
        const claim *last = &claims[--claim_count];
        unlink(last->path);
        unlink(last->lock_path);
        close(last->lock);
    }
}
