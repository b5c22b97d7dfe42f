#include "tests/support/web.h"

#include "tests/support/harness.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

const char *web_request(const char *request) {
    static const char lead[] = "metrics at http://127.0.0.1:";
    static char response[1 << 16];
    const uint16_t port = (uint16_t)strtol(last_logged(lead) + strlen(lead), NULL, 10);
    const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    const struct timeval patience = {.tv_sec = 60};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    assert_int_equal(connect(fd, (const struct sockaddr *)&address, sizeof address), 0);
    dprintf(fd, "%s HTTP/1.0\r\n\r\n", request);
    const ssize_t size = recv(fd, response, sizeof response - 1, MSG_WAITALL);
    close(fd);
    response[size > 0 ? size : 0] = '\0';
    return response;
}

double metric(const char *series) {
    char line[256];
    snprintf(line, sizeof line, "\n%s ", series);
    const char *text = web_request("GET /metrics");
    assert_contains(text, line);
    return strtod(strstr(text, line) + strlen(line), NULL);
}
