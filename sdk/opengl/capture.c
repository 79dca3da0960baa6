/* Decides which swaps become frames. */
#include "hook.h"

#include <errno.h>

#define LAST_LOOKS 5           /* at frames whose context is about to go */
#define LAST_LOOK_NS (10 * MS) /* between them: far longer than a read takes */

enum { MOST_CONTEXTS = 16 };

typedef struct {
  Api api;
  void *display, *context;
  Reader *reader;
} Context;

static Lock lock = NEW_LOCK; /* over all of `hook` */
static struct {
  bool has_started;
  glitchwatch_client *client; /* NULL if it could not open, and once the game is exiting */
  Surface followed; /* no drawable if there is none; no size until it is first read */
  int64_t swapped_ns;
  Context contexts[MOST_CONTEXTS];
} hook;

/* ---- Frames that no swap follows ------------------------------------------------------------ */

static void rescue_last_frames(Reader *reader) {
  for (int look = 0; look < LAST_LOOKS && reader_can_rescue(reader); look++) {
    if (look) sleep_ns(LAST_LOOK_NS);
    note_sent(reader_rescue(reader, hook.client));
  }
}

/* A minimised game may stop drawing, and that is no freeze. */
static void check_visibility(uintptr_t window, int64_t swapped_ns) {
  bool is_hidden = is_window_hidden(window); /* waits for the X server, so not under the lock */
  take_lock(&lock);
  if (is_hidden && hook.swapped_ns == swapped_ns)
    glitchwatch_set_status(hook.client, GLITCHWATCH_HIDDEN, WHY_HIDDEN);
  release_lock(&lock);
}

static void watch_for_pauses(void) {
  for (;;) {
    sleep_ns(WATCH_NS);
    take_lock(&lock);
    Surface followed = hook.followed;
    int64_t swapped_ns = hook.swapped_ns;
    bool is_idle = glitchwatch_connected(hook.client) && now_ns() - swapped_ns > IDLE_NS;
    for (int at = 0; is_idle && at < MOST_CONTEXTS; at++)
      if (hook.contexts[at].reader)
        note_sent(reader_rescue(hook.contexts[at].reader, hook.client));
    release_lock(&lock);
    if (is_idle && followed.drawable && followed.api == GLX)
      check_visibility((uintptr_t)followed.drawable, swapped_ns);
  }
}

/* ---- The stream ----------------------------------------------------------------------------- */

void finish_at_exit(void) {
  if (!take_lock_at_exit(&lock)) return;
  for (int at = 0; hook.client && at < MOST_CONTEXTS; at++)
    if (hook.contexts[at].reader) rescue_last_frames(hook.contexts[at].reader);
  hook.client = NULL;
  stream_close(false);
  release_lock(&lock);
}

void forget_after_fork(void) {
  lock = (Lock)NEW_LOCK;
  hook = (__typeof__(hook)){0};
}

void glitchwatch_opengl_report(const char *title, int severity) { stream_report(title, severity); }
void glitchwatch_opengl_await_reports(void) { stream_await_reports(); }

static void start(const Reader *reader) {
  hook.has_started = true;
  hook.client = stream_start(reader_gpu(reader), reader_driver(reader));
  if (hook.client) start_thread(watch_for_pauses);
}

/* ---- Swaps ---------------------------------------------------------------------------------- */

static Reader *find_reader(const Swap *swap, const Surface *surface) {
  Context *unused = NULL;
  for (Context *each = hook.contexts; each < hook.contexts + MOST_CONTEXTS; each++) {
    if (each->reader && each->api == surface->api && each->context == surface->context)
      return each->reader;
    if (!each->reader) unused = each;
  }
  if (!unused) return NULL;
  *unused = (Context){surface->api, surface->display, surface->context, reader_open(swap)};
  return unused->reader;
}

static bool follow(const Swap *swap, Surface *surface, int64_t time_ns) {
  const Surface *followed = &hook.followed;
  if (followed->drawable != surface->drawable) {
    if (!measure_surface(swap, surface)) return false;
    if (followed->drawable) {
      if (!may_take_over((uint64_t)surface->width * surface->height,
                         (uint64_t)followed->width * followed->height, time_ns - hook.swapped_ns))
        return false;
      drop_frame(hook.client);
    }
    hook.followed = *surface;
  }
  hook.followed.context = surface->context;
  hook.swapped_ns = time_ns;
  return true;
}

/* The driver resizes the back buffer a swap after the window, and what lies outside it is junk. */
static bool has_settled(const Swap *swap, Surface *surface) {
  bool is_settled = measure_surface(swap, surface) && surface->width == hook.followed.width &&
                    surface->height == hook.followed.height;
  hook.followed = *surface;
  return is_settled;
}

static void capture(const Swap *swap, Surface *surface) {
  Reader *reader = find_reader(swap, surface);
  if (reader && !hook.has_started) start(reader);
  if (!reader || !hook.client) return;
  note_sent(reader_collect(reader, hook.client));
  if (!follow(swap, surface, now_ns()) || !glitchwatch_is_due(hook.client)) return;
  const char *obstacle = reader_obstacle(reader);
  glitchwatch_set_status(hook.client, obstacle ? GLITCHWATCH_DOWN : GLITCHWATCH_LIVE, obstacle);
  if (obstacle) complain(obstacle);
  else if (!glitchwatch_connected(hook.client) || !has_settled(swap, surface))
    drop_frame(hook.client);
  else reader_start(reader, hook.client, surface);
}

void before_swap(const Swap *swap) {
  int game_errno = errno;
  Surface surface;
  if (find_surface(swap, &surface)) {
    take_lock(&lock);
    capture(swap, &surface);
    release_lock(&lock);
  }
  errno = game_errno;
}

/* Buffers that cannot be deleted here go when the last context that shares them does. */
void before_destroying(Api api, void *display, void *context, void *current) {
  take_lock(&lock);
  for (Context *each = hook.contexts; each < hook.contexts + MOST_CONTEXTS; each++) {
    if (!each->reader || each->api != api) continue;
    if (context ? each->context != context : each->display != display) continue;
    if (hook.client) rescue_last_frames(each->reader);
    if (hook.client && each->context == current) reader_delete_buffers(each->reader);
    reader_close(each->reader, hook.client);
    each->reader = NULL;
    if (hook.followed.context == each->context) {
      hook.followed = (Surface){0};
      glitchwatch_set_status(hook.client, GLITCHWATCH_HIDDEN, WHY_CLOSED);
    }
  }
  release_lock(&lock);
}
