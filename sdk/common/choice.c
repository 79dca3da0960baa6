/* Which of a game's windows is read. */
#include "common.h"

#define ABANDONED_NS SECOND /* then a smaller window may take the followed one's place */

/* One window is followed, the largest that draws: two in one stream would look like flicker. */
bool may_take_over(uint64_t pixels, uint64_t followed_pixels, int64_t followed_idle_ns) {
  return pixels > followed_pixels || followed_idle_ns >= ABANDONED_NS;
}

/* A gap in the numbers tells the daemon that the wait was not the game's. */
void drop_frame(glitchwatch_client *client) {
  glitchwatch_send_reserved(client, glitchwatch_reserve(client), NULL);
}
