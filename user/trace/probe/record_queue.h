/*
 * Reads the probes' ring. The ring is locked memory and holds only milliseconds of a storm, so
 * records are moved out of it at once, and wait here for their turn.
 */
#pragma once

#include "bpf/records.h"

struct record_queue;

typedef void record_handler(void *context, const struct record *record);

/* NULL, with errno, if the ring cannot be mapped. */
struct record_queue *record_queue_new(int ring_fd, record_handler *handler, void *context);
void record_queue_free(struct record_queue *queue);

/* Readable when there is something urgent. Routine records need a look every 100 ms. */
int record_queue_fd(const struct record_queue *queue);
/* Handles all that was submitted before the call. Returns in good time even during a storm. */
void record_queue_drain(struct record_queue *queue);
