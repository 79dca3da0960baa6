/* Whether a window is on show. One thread calls it. It has its own connection to the X server,
 * since the game's may not be used from another thread. */
#include "common.h"

#ifdef _WIN32
bool is_window_hidden(uintptr_t window) {
  return IsIconic((HWND)window) || !IsWindowVisible((HWND)window);
}

#else
#include <dlfcn.h>
#include <stdlib.h>

enum { MAP_STATE_OFFSET = 26, VIEWABLE = 2 }; /* in the reply to GetWindowAttributes */

typedef struct {
  unsigned sequence;
} Cookie;

static bool has_tried;
static void *connection;
static Cookie (*ask)(void *connection, uint32_t window);
static uint8_t *(*take_reply)(void *connection, Cookie cookie, void **error);

static void connect_once(void) {
  has_tried = true;
  void *xcb = dlopen("libxcb.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!xcb) return;
  void *(*connect)(const char *, int *) = system_dlsym(xcb, "xcb_connect");
  ask = system_dlsym(xcb, "xcb_get_window_attributes");
  take_reply = system_dlsym(xcb, "xcb_get_window_attributes_reply");
  if (connect && ask && take_reply) connection = connect(NULL, NULL);
}

/* False if it cannot tell, as for a drawable made by glXCreateWindow. */
bool is_window_hidden(uintptr_t window) {
  if (!has_tried) connect_once();
  if (!connection) return false;
  void *error = NULL;
  uint8_t *reply = take_reply(connection, ask(connection, (uint32_t)window), &error);
  bool is_hidden = reply && reply[MAP_STATE_OFFSET] != VIEWABLE;
  free(reply);
  free(error);
  return is_hidden;
}
#endif
