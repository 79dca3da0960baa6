/* The process's one stream. It opens at the first frame or report, so launchers open none. */
#define _GNU_SOURCE
#define GLITCHWATCH_IMPLEMENTATION
#include "common.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Not the hook's lock: a report must not wait for a frame, and a driver's debug callback may make
 * one from inside the hook. */
static Lock lock = NEW_LOCK;
static bool has_opened;
static glitchwatch_client *client;

bool is_switched_off(void) {
  const char *address = getenv("GLITCHWATCH_ADDRESS");
  return address && !strcmp(address, "off");
}

#ifdef _WIN32
/* A library's exit handlers run after its threads have been ended, when nothing can be sent. */
static void handle_exit_and_fork(void) {}
#else
/* The child has none of the threads. If it draws, it gets a stream of its own. */
static void forget(void) {
  lock = (Lock)NEW_LOCK;
  has_opened = false, client = NULL;
  notes_forget();
  forget_after_fork();
}

/* An exit handler that is added at the first frame runs before the driver's. */
static void handle_exit_and_fork(void) {
  pthread_atfork(NULL, NULL, forget);
  atexit(finish_at_exit);
}
#endif

static void open_client(const char *gpu, const char *driver) {
  has_opened = true;
  client = glitchwatch_open(
      &(glitchwatch_options){.name = program_name(), .gpu = gpu, .driver = driver});
}

glitchwatch_client *stream_start(const char *gpu, const char *driver) {
  if (is_switched_off()) return NULL;
  take_lock(&lock);
  if (has_opened) { /* for a report, when the GPU was not yet known */
    glitchwatch_set_text(client, "gpu", gpu);
    glitchwatch_set_text(client, "driver", driver);
  } else {
    open_client(gpu, driver);
  }
  handle_exit_and_fork();
  glitchwatch_client *started = client;
  release_lock(&lock);
  note_drawn();
  if (!started) complain("GLITCHWATCH_ADDRESS is not an address like tcp://127.0.0.1:5757");
  return started;
}

void stream_report(const char *title, int severity) {
  int game_errno = errno;
  take_lock(&lock);
  if (!has_opened) {
    open_client(NULL, NULL);
    handle_exit_and_fork();
  }
  glitchwatch_report(client, title, (glitchwatch_severity)severity);
  release_lock(&lock);
  errno = game_errno;
}

void stream_await_reports(void) {
  take_lock(&lock);
  glitchwatch_await_reports(client);
  release_lock(&lock);
}

void stream_close(bool may_restart) {
  take_lock(&lock);
  glitchwatch_client *closing = client;
  client = NULL, has_opened = !may_restart;
  release_lock(&lock);
  glitchwatch_close(closing);
}
