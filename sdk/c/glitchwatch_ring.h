/* The bookkeeping of asynchronous read-back, for any graphics API: which presents become frames,
 * and which of your buffers each one uses. C99 or C++. MIT licence.
 *
 * It includes glitchwatch.h. Include it in the source file that has GLITCHWATCH_IMPLEMENTATION.
 * One thread at a time may use a ring.
 */
#include "glitchwatch.h"

#ifndef GLITCHWATCH_RING_H
#define GLITCHWATCH_RING_H

#ifdef __cplusplus
extern "C" {
#endif

enum { GLITCHWATCH_RING_SLOTS = 4 }; /* a GPU may be three frames behind */

typedef struct glitchwatch_ring { /* its fields are private */
  glitchwatch_client *client;
  uint64_t started, finished;
  uint64_t tickets[GLITCHWATCH_RING_SLOTS];
} glitchwatch_ring;

/* It takes the presents that glitchwatch_is_due chooses. */
GLITCHWATCH_API void glitchwatch_ring_init(glitchwatch_ring *ring, glitchwatch_client *client);

/* At each present. Gives the slot to copy this frame into, or -1 if it is not to be read. */
GLITCHWATCH_API int glitchwatch_ring_start(glitchwatch_ring *ring);

/* Takes back the slot that _start has just given, if the copy could not be started. */
GLITCHWATCH_API void glitchwatch_ring_cancel(glitchwatch_ring *ring);

/* The slot whose copy ends next, or -1 if none is under way. */
GLITCHWATCH_API int glitchwatch_ring_oldest(const glitchwatch_ring *ring);

/* Sends the oldest slot's frame, and frees the slot. A NULL frame gives it up. */
GLITCHWATCH_API void glitchwatch_ring_finish(glitchwatch_ring *ring,
                                             const glitchwatch_frame *frame);

#ifdef __cplusplus
}
#endif
#endif /* GLITCHWATCH_RING_H */

#if defined(GLITCHWATCH_IMPLEMENTATION) && !defined(GWI_RING_IMPLEMENTED)
#define GWI_RING_IMPLEMENTED

void glitchwatch_ring_init(glitchwatch_ring *ring, glitchwatch_client *client) {
  memset(ring, 0, sizeof *ring);
  ring->client = client;
}

int glitchwatch_ring_start(glitchwatch_ring *ring) {
  const int slot = (int)(ring->started % GLITCHWATCH_RING_SLOTS);
  uint64_t ticket;
  if (!glitchwatch_is_due(ring->client)) return -1;
  if ((ticket = glitchwatch_reserve(ring->client)) == 0) return -1;
  if (ring->started - ring->finished == GLITCHWATCH_RING_SLOTS) {
    /* The gap in the numbers tells the daemon that the game did draw. */
    glitchwatch_send_reserved(ring->client, ticket, NULL);
    return -1;
  }
  ring->tickets[slot] = ticket;
  ring->started++;
  return slot;
}

void glitchwatch_ring_cancel(glitchwatch_ring *ring) {
  if (ring->started == ring->finished) return;
  ring->started--;
  glitchwatch_send_reserved(ring->client, ring->tickets[ring->started % GLITCHWATCH_RING_SLOTS],
                            NULL);
}

int glitchwatch_ring_oldest(const glitchwatch_ring *ring) {
  return ring->started == ring->finished ? -1 : (int)(ring->finished % GLITCHWATCH_RING_SLOTS);
}

void glitchwatch_ring_finish(glitchwatch_ring *ring, const glitchwatch_frame *frame) {
  const int slot = glitchwatch_ring_oldest(ring);
  if (slot < 0) return;
  ring->finished++;
  glitchwatch_send_reserved(ring->client, ring->tickets[slot], frame);
}

#endif /* GLITCHWATCH_IMPLEMENTATION */
