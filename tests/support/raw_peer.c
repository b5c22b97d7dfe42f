#include "tests/support/raw_peer.h"

#include "protocol/wire/endpoint.h"

#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zmq.h>

enum { PATIENCE_SECONDS = 120 };

void raw_open(raw_peer *peer) {
    *peer = (raw_peer){.socket = -1, .passed_fd = -1};
    if (!world.is_local) {
        peer->context = zmq_ctx_new();
        peer->dealer = zmq_socket(peer->context, ZMQ_DEALER);
        zmq_setsockopt(peer->dealer, ZMQ_LINGER, &(int){0}, sizeof(int));
        zmq_setsockopt(peer->dealer, ZMQ_RCVHWM, &(int){16}, sizeof(int)); /* or it reads ahead */
        zmq_setsockopt(peer->dealer, ZMQ_RCVTIMEO, &(int){1000 * PATIENCE_SECONDS}, sizeof(int));
        assert_int_equal(zmq_connect(peer->dealer, world.endpoint), 0);
        return;
    }
    endpoint place;
    fault why;
    assert_int_equal(endpoint_parse(world.endpoint, &place, &why), COULOMB_OK);
    const struct sockaddr_un address = endpoint_address(&place);
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    peer->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(peer->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    assert_int_equal(connect(peer->socket, (const struct sockaddr *)&address, sizeof address), 0);
}

void raw_close(raw_peer *peer) {
    frame_reader_reset(&peer->reader);
    if (peer->passed_fd >= 0)
        close(peer->passed_fd);
    if (world.is_local) {
        close(peer->socket);
    } else {
        zmq_close(peer->dealer);
        zmq_ctx_term(peer->context);
    }
}

void raw_send(raw_peer *peer, const frames *parts) {
    frame_prefix prefix;
    if (world.is_local)
        send(peer->socket, &prefix, frame_prefix_of(parts, &prefix), MSG_NOSIGNAL);
    for (size_t i = 0; i < parts->count; i++)
        if (world.is_local)
            send(peer->socket, parts->frame[i].data, parts->frame[i].size, MSG_NOSIGNAL);
        else
            zmq_send(peer->dealer, parts->frame[i].data, parts->frame[i].size,
                     i + 1 < parts->count ? ZMQ_SNDMORE : 0);
}

static void receive_local(raw_peer *peer, frames *parts) {
    fault why;
    frame_reader_reset(&peer->reader);
    for (bool complete = false; !complete;) {
        alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
        struct iovec space;
        space.iov_base = frame_reader_space(&peer->reader, &space.iov_len);
        struct msghdr header = {NULL, 0, &space, 1, control, sizeof control, 0};
        const ssize_t got = recvmsg(peer->socket, &header, MSG_CMSG_CLOEXEC);
        assert_true(got > 0);
        if (CMSG_FIRSTHDR(&header))
            memcpy(&peer->passed_fd, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof(int));
        assert_int_equal(frame_reader_advance(&peer->reader, (size_t)got, parts, &complete, &why),
                         0);
    }
}

static void receive_zeromq(raw_peer *peer, frames *parts) {
    static char storage[MAX_FRAMES][1 << 16];
    parts->count = 0;
    for (int more = 1; more; parts->count++) {
        assert_true(parts->count < MAX_FRAMES);
        const int size = zmq_recv(peer->dealer, storage[parts->count], sizeof *storage, 0);
        assert_in_range(size, 0, sizeof *storage);
        parts->frame[parts->count] = (span){storage[parts->count], (size_t)size};
        zmq_getsockopt(peer->dealer, ZMQ_RCVMORE, &more, &(size_t){sizeof more});
    }
}

coulomb_status raw_receive(raw_peer *peer) {
    frames parts;
    fault why;
    (world.is_local ? receive_local : receive_zeromq)(peer, &parts);
    assert_int_equal(reply_decode(&parts, &peer->reply, &why), COULOMB_OK);
    return peer->reply.error.status;
}

coulomb_status raw_call(raw_peer *peer, const message *request) {
    encoded_message encoded;
    assert_true(request_encode(request, &encoded));
    raw_send(peer, &encoded.parts);
    return raw_receive(peer);
}

void raw_greet(raw_peer *peer) {
    raw_open(peer);
    const message hello = {.type = MESSAGE_HELLO, .id = 1, .protocol = 1, .region = 1};
    assert_int_equal(raw_call(peer, &hello), COULOMB_OK);
}

message raw_create_request(const sample *system) {
    const size_t column = (size_t)system->atoms * sizeof(double);
    return (message){.type = MESSAGE_CREATE,
                     .id = 7,
                     .atoms = (uint64_t)system->atoms,
                     .coulomb_constant = 1,
                     .array = {[ARRAY_CELL] = {system->cell, sizeof system->cell},
                               [ARRAY_POSITIONS] = {system->positions, 3 * column},
                               [ARRAY_CHARGES] = {system->charges, column}}};
}
