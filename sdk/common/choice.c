/* Which of a game's frames are read: at what rate, and of which window. */
#include "common.h"

#include <stdlib.h>

#define DEFAULT_PERIOD_NS (SECOND / 30)
#define ABANDONED_NS SECOND /* then a smaller window may take the followed one's place */

/* Not strtod, whose decimal point is the game's locale's. */
Rate read_rate(void) {
  const char *text = getenv("GLITCHWATCH_FPS");
  double fps = 0, scale = 1;
  if (!text || *text < '0' || *text > '9') return (Rate){DEFAULT_PERIOD_NS, 0};
  for (; *text >= '0' && *text <= '9'; text++) fps = fps * 10 + (*text - '0');
  if (*text == '.')
    for (text++; *text >= '0' && *text <= '9'; text++) fps += (*text - '0') * (scale /= 10);
  return (Rate){fps >= 0.001 ? (int64_t)(SECOND / fps) : 0, 0}; /* 0 asks for every frame */
}

/* Frames that are not due get no number, so the daemon sees a slower game and no drops. A quarter
 * of a period is forgiven, or a game that runs at just this rate would lose frames to jitter. */
bool is_due(Rate *rate, int64_t time_ns) {
  if (time_ns < rate->due_ns) return false;
  int64_t soonest_ns = time_ns + rate->period_ns * 3 / 4;
  rate->due_ns += rate->period_ns;
  if (rate->due_ns < soonest_ns) rate->due_ns = soonest_ns;
  return true;
}

/* One window is followed, the largest that draws: two in one stream would look like flicker. */
bool may_take_over(uint64_t pixels, uint64_t followed_pixels, int64_t followed_idle_ns) {
  return pixels > followed_pixels || followed_idle_ns >= ABANDONED_NS;
}

/* A gap in the numbers tells the daemon that the wait was not the game's. */
void drop_frame(glitchwatch_client *client) {
  glitchwatch_send_reserved(client, glitchwatch_reserve(client), NULL);
}
