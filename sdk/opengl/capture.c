/* Decides which swaps become frames, and looks after the process's one stream. */
#define _GNU_SOURCE
#define GLITCHWATCH_IMPLEMENTATION
#include "hook.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SECOND (1000 * MS)
#define DEFAULT_PERIOD_NS (SECOND / 30)
#define IDLE_NS (60 * MS)      /* with no swap for this long, another thread sends what was read */
#define WATCH_NS (40 * MS)     /* between that thread's looks */
#define LAST_LOOKS 5           /* at frames whose context is about to go */
#define LAST_LOOK_NS (10 * MS) /* between them: far longer than a read takes */
#define ABANDONED_NS SECOND    /* then a smaller window may take the followed one's place */

enum { MOST_CONTEXTS = 16 };

typedef struct {
  Api api;
  void *display, *context;
  Reader *reader;
} Context;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over all of `hook` */
static struct {
  bool has_started, has_sent, has_complained;
  glitchwatch_client *client; /* NULL if it could not open, and once the game is exiting */
  int64_t period_ns, due_ns;
  Surface followed; /* no drawable if there is none; no size until it is first read */
  int64_t swapped_ns;
  Context contexts[MOST_CONTEXTS];
} hook;

/* A report must not wait for a swap, and a driver's debug callback may make one from inside it. */
static pthread_mutex_t stream_lock = PTHREAD_MUTEX_INITIALIZER; /* taken after `lock` */
static struct {
  bool has_opened;
  glitchwatch_client *client; /* `hook` has it too, from the first swap */
} stream;

static int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

static void sleep_ns(int64_t length_ns) { nanosleep(&(struct timespec){0, length_ns}, NULL); }

/* ---- Telling whoever started the game ------------------------------------------------------- */

static void write_note(const char *word, const char *text) {
  const char *path = getenv("GLITCHWATCH_HOOK_NOTES");
  int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) return;
  dprintf(file, "%s %d %s\n", word, (int)getpid(), text);
  close(file);
}

static void complain(const char *cause) {
  if (hook.has_complained) return;
  hook.has_complained = true;
  fprintf(stderr, "glitchwatch cannot read this game's frames: %s.\n", cause);
  write_note("failed", cause);
}

static void count_sent(int frames) {
  if (!frames || hook.has_sent) return;
  hook.has_sent = true;
  write_note("sent", "");
}

/* ---- Frames that no swap follows ------------------------------------------------------------ */

static void rescue_last_frames(Reader *reader) {
  for (int look = 0; look < LAST_LOOKS && reader_can_rescue(reader); look++) {
    if (look) sleep_ns(LAST_LOOK_NS);
    count_sent(reader_rescue(reader, hook.client));
  }
}

/* A minimised game may stop drawing, and that is no freeze. */
static void check_visibility(uint32_t window, int64_t swapped_ns) {
  bool is_hidden = is_window_hidden(window); /* waits for the X server, so not under the lock */
  pthread_mutex_lock(&lock);
  if (is_hidden && hook.swapped_ns == swapped_ns)
    glitchwatch_set_status(hook.client, GLITCHWATCH_HIDDEN, "its window is minimised or hidden");
  pthread_mutex_unlock(&lock);
}

static void *watch_for_pauses(void *unused) {
  for (;;) {
    sleep_ns(WATCH_NS);
    pthread_mutex_lock(&lock);
    Surface followed = hook.followed;
    int64_t swapped_ns = hook.swapped_ns;
    bool is_idle = glitchwatch_connected(hook.client) && now_ns() - swapped_ns > IDLE_NS;
    for (int at = 0; is_idle && at < MOST_CONTEXTS; at++)
      if (hook.contexts[at].reader)
        count_sent(reader_rescue(hook.contexts[at].reader, hook.client));
    pthread_mutex_unlock(&lock);
    if (is_idle && followed.drawable && followed.api == GLX)
      check_visibility((uint32_t)(uintptr_t)followed.drawable, swapped_ns);
  }
  return unused;
}

/* ---- The stream ----------------------------------------------------------------------------- */

static void finish(void) {
  /* A crash handler may call exit from inside a swap, with the lock held. */
  for (int tries = 0; pthread_mutex_trylock(&lock); tries++) {
    if (tries == 20) return;
    sleep_ns(10 * MS);
  }
  for (int at = 0; hook.client && at < MOST_CONTEXTS; at++)
    if (hook.contexts[at].reader) rescue_last_frames(hook.contexts[at].reader);
  pthread_mutex_lock(&stream_lock);
  glitchwatch_client *client = stream.client;
  hook.client = stream.client = NULL;
  pthread_mutex_unlock(&stream_lock);
  glitchwatch_close(client);
  pthread_mutex_unlock(&lock);
}

/* The child has neither of the threads. If it draws, it gets a stream of its own. */
static void forget_after_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  hook = (__typeof__(hook)){0};
  stream_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  stream = (__typeof__(stream)){0};
}

/* Under `stream_lock`. Only the first call opens it. */
static glitchwatch_client *open_stream(const char *gpu, const char *driver) {
  if (stream.has_opened) return stream.client;
  stream.has_opened = true;
  stream.client = glitchwatch_open(
      &(glitchwatch_options){.name = program_invocation_short_name, .gpu = gpu, .driver = driver});
  pthread_atfork(NULL, NULL, forget_after_fork);
  atexit(finish);
  return stream.client;
}

void glitchwatch_opengl_report(const char *title, int severity) {
  int game_errno = errno;
  pthread_mutex_lock(&stream_lock);
  glitchwatch_report(open_stream(NULL, NULL), title, (glitchwatch_severity)severity);
  pthread_mutex_unlock(&stream_lock);
  errno = game_errno;
}

void glitchwatch_opengl_await_reports(void) {
  pthread_mutex_lock(&stream_lock);
  glitchwatch_await_reports(stream.client);
  pthread_mutex_unlock(&stream_lock);
}

static void start_watching(void) {
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (!pthread_create(&thread, NULL, watch_for_pauses, NULL)) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Not strtod, whose decimal point is the game's locale's. */
static int64_t read_period_ns(void) {
  const char *text = getenv("GLITCHWATCH_FPS");
  double fps = 0, scale = 1;
  if (!text || *text < '0' || *text > '9') return DEFAULT_PERIOD_NS;
  for (; *text >= '0' && *text <= '9'; text++) fps = fps * 10 + (*text - '0');
  if (*text == '.')
    for (text++; *text >= '0' && *text <= '9'; text++) fps += (*text - '0') * (scale /= 10);
  return fps >= 0.001 ? (int64_t)(SECOND / fps) : 0; /* 0 asks for every frame */
}

/* At the first swap, so that launchers and helpers open no stream. An exit handler that is added
 * this late runs before the driver's. */
static void start(const Reader *reader) {
  const char *address = getenv("GLITCHWATCH_ADDRESS");
  hook.has_started = true;
  if (address && !strcmp(address, "off")) return;
  hook.period_ns = read_period_ns();
  pthread_mutex_lock(&stream_lock);
  bool was_open = stream.has_opened; /* for a report, when the GPU was not yet known */
  hook.client = open_stream(reader_gpu(reader), reader_driver(reader));
  pthread_mutex_unlock(&stream_lock);
  write_note("drew", "");
  if (!hook.client) {
    complain("GLITCHWATCH_ADDRESS is not an address like tcp://127.0.0.1:5757");
    return;
  }
  if (was_open) {
    glitchwatch_set_text(hook.client, "gpu", reader_gpu(reader));
    glitchwatch_set_text(hook.client, "driver", reader_driver(reader));
    atexit(finish);
  }
  start_watching();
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

/* A gap in the numbers tells the daemon that the wait was not the game's. */
static void drop_frame(void) {
  glitchwatch_send_reserved(hook.client, glitchwatch_reserve(hook.client), NULL);
}

/* One window is followed, the largest that draws: two in one stream would look like flicker. */
static bool follow(const Swap *swap, Surface *surface, int64_t time_ns) {
  const Surface *followed = &hook.followed;
  if (followed->drawable != surface->drawable) {
    if (!measure_surface(swap, surface)) return false;
    bool is_larger =
        (uint64_t)surface->width * surface->height > (uint64_t)followed->width * followed->height;
    if (followed->drawable && !is_larger && time_ns - hook.swapped_ns < ABANDONED_NS) return false;
    if (followed->drawable) drop_frame();
    hook.followed = *surface;
  }
  hook.followed.context = surface->context;
  hook.swapped_ns = time_ns;
  return true;
}

/* Swaps that are not due get no number, so the daemon sees a slower game and no drops. A quarter
 * of a period is forgiven, or a game that runs at just this rate would lose frames to jitter. */
static bool is_due(int64_t time_ns) {
  if (time_ns < hook.due_ns) return false;
  int64_t soonest_ns = time_ns + hook.period_ns * 3 / 4;
  hook.due_ns += hook.period_ns;
  if (hook.due_ns < soonest_ns) hook.due_ns = soonest_ns;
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
  count_sent(reader_collect(reader, hook.client));
  int64_t time_ns = now_ns();
  if (!follow(swap, surface, time_ns) || !is_due(time_ns)) return;
  const char *obstacle = reader_obstacle(reader);
  glitchwatch_set_status(hook.client, obstacle ? GLITCHWATCH_DOWN : GLITCHWATCH_LIVE, obstacle);
  if (obstacle) complain(obstacle);
  else if (!glitchwatch_connected(hook.client) || !has_settled(swap, surface)) drop_frame();
  else reader_start(reader, hook.client, surface);
}

void before_swap(const Swap *swap) {
  int game_errno = errno;
  Surface surface;
  if (find_surface(swap, &surface)) {
    pthread_mutex_lock(&lock);
    capture(swap, &surface);
    pthread_mutex_unlock(&lock);
  }
  errno = game_errno;
}

/* Buffers that cannot be deleted here go when the last context that shares them does. */
void before_destroying(Api api, void *display, void *context, void *current) {
  pthread_mutex_lock(&lock);
  for (Context *each = hook.contexts; each < hook.contexts + MOST_CONTEXTS; each++) {
    if (!each->reader || each->api != api) continue;
    if (context ? each->context != context : each->display != display) continue;
    if (hook.client) rescue_last_frames(each->reader);
    if (hook.client && each->context == current) reader_delete_buffers(each->reader);
    reader_close(each->reader, hook.client);
    each->reader = NULL;
    if (hook.followed.context == each->context) {
      hook.followed = (Surface){0};
      glitchwatch_set_status(hook.client, GLITCHWATCH_HIDDEN, "it has closed its window");
    }
  }
  pthread_mutex_unlock(&lock);
}
