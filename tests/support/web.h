/* Reads the metrics of the daemon that last logged an address for them. */
#ifndef TESTS_WEB_H
#define TESTS_WEB_H

/* The whole response to a request such as "GET /health". Lasts until the next call. */
const char *web_request(const char *request);

/* The value of a series such as coulombd_limit{setting="max-clients"}. */
double metric(const char *series);

#endif
