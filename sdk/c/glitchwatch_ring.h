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
  int64_t period_ns, due_ns;
  uint64_t started, finished;
  uint64_t tickets[GLITCHWATCH_RING_SLOTS];
} glitchwatch_ring;

/* It takes 30 frames a second at most, or as many as the variable GLITCHWATCH_FPS says. */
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

/* Not strtod, whose decimal point is the game's locale's. */
static int64_t gwi_read_period_ns(void) {
  char text[32];
  const char *at = text;
  double fps = 0, scale = 1;
  gwi_read_variable("GLITCHWATCH_FPS", text, sizeof text);
  if (*at < '0' || *at > '9') return 1000 * GWI_MS / 30;
  for (; *at >= '0' && *at <= '9'; at++) fps = fps * 10 + (*at - '0');
  if (*at == '.')
    for (at++; *at >= '0' && *at <= '9'; at++) fps += (*at - '0') * (scale /= 10);
  return fps >= 0.001 ? (int64_t)(1e9 / fps) : 0; /* 0 asks for every frame */
}

/* Presents that are not due get no number, so the daemon sees a slower game and no drops. A quarter
 * of a period is forgiven, or a game that runs at just this rate would lose frames to jitter. */
static int gwi_ring_is_due(glitchwatch_ring *ring) {
  const int64_t now_ns = gwi_now_ns(), soonest_ns = now_ns + ring->period_ns * 3 / 4;
  if (now_ns < ring->due_ns) return 0;
  ring->due_ns += ring->period_ns;
  if (ring->due_ns < soonest_ns) ring->due_ns = soonest_ns;
  return 1;
}

void glitchwatch_ring_init(glitchwatch_ring *ring, glitchwatch_client *client) {
  memset(ring, 0, sizeof *ring);
  ring->client = client, ring->period_ns = gwi_read_period_ns();
}

int glitchwatch_ring_start(glitchwatch_ring *ring) {
  const int slot = (int)(ring->started % GLITCHWATCH_RING_SLOTS);
  uint64_t ticket;
  if (!gwi_ring_is_due(ring) || (ticket = glitchwatch_reserve(ring->client)) == 0) return -1;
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
