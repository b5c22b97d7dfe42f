/* Deals a sample's atoms out to members, and puts their answers back together. */
#ifndef TESTS_PATCHES_H
#define TESTS_PATCHES_H

#include "tests/support/compare.h"

enum { MOST_MEMBERS = 5 };

/* Large, so keep it static. */
typedef struct member {
    coulomb_connection *connection;
    coulomb_system *system;
    int atoms;
    int32_t indices[MOST_ATOMS];
    double positions[3 * MOST_ATOMS], charges[MOST_ATOMS], charges_b[MOST_ATOMS];
    outputs got;
} member;

/* Each gets a connection to the suite's daemon; member 0 creates, and the others join. */
void members_gather(member *members, const coulomb_description *description,
                    const coulomb_options *options);
void members_disband(member *members, int count);

/* Shares of random size, some of them empty, in random order. */
void members_deal(member *members, int count, const sample *system);

/* Brings the patch with the description's charges, and asks for everything. */
coulomb_step member_step(member *self);
coulomb_status member_submit(member *self);
coulomb_status member_wait(member *self);

/* Once all have submitted: expects each to succeed, with the same totals. */
void members_collect(member *members, int count, outputs *whole);

/* Deals, steps and holds the answer against the direct sum. */
void assert_members_step(member *members, int count, const sample *system);

#endif
