/* The RDMA side of a visit. Verbs reach the firmware, so both roles run in helpers. */
#pragma once

#include "device/facts/fact_job.h"
#include "device/peer/wire.h"

/* An offer of one scratch buffer, to the one connection that brings the token. */
struct scratch_server {
	struct helper helper;
};

/* Fills in @offer. If it cannot listen at @address, the port is 0 and @why says so. A NULL @address
 * is that of an adapter that does not answer. */
void scratch_open(struct scratch_server *server, const char *address, struct offer *offer,
		  struct item *why);
void scratch_close(struct scratch_server *server);

/*
 * Connects from @source to the offer's port at @address, writes ever larger messages and reads them
 * back. With no token it only finds out whether RDMA answers. What @result gets is listed in
 * docs/reference/facts.md.
 */
void rdma_probe(const char *source, const char *address, const struct offer *offer, bool has_token,
		struct item *result);
