#include "client/lib/remote/fork_guard.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fork_guard *guards;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void give_lock(void) {
    pthread_mutex_unlock(&lock);
}

void fork_guard_close(const fork_guard *self) {
    struct stat now;
    if (self->inode && fstat(self->fd, &now) == 0 && now.st_dev == self->device &&
        now.st_ino == self->inode)
        close(self->fd);
}

static void close_all_in_child(void) {
    for (; guards; guards = guards->next)
        fork_guard_close(guards);
    give_lock();
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(take_lock, give_lock, close_all_in_child);
}

void fork_guard_add(fork_guard *self, int fd) {
    struct stat socket;
    if (self->inode || fstat(fd, &socket) != 0 || !S_ISSOCK(socket.st_mode))
        return;
    take_lock();
    *self = (fork_guard){guards, fd, socket.st_dev, socket.st_ino};
    guards = self;
    give_lock();
}

void fork_guard_remove(fork_guard *self) {
    take_lock();
    fork_guard **link = &guards;
    while (*link && *link != self)
        link = &(*link)->next;
    if (*link)
        *link = self->next;
    give_lock();
}
