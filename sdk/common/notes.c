/* Tells `watch` and `soak` whether the game has drawn, and why its frames cannot be read. */
#define _GNU_SOURCE
#include "common.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
/* Nothing on Windows starts a game with a file for notes. */
static void write_note(const char *word, const char *text) { (void)word, (void)text; }
#else
#include <fcntl.h>
#include <unistd.h>

static void write_note(const char *word, const char *text) {
  const char *path = getenv("GLITCHWATCH_HOOK_NOTES");
  int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
  if (file < 0) return;
  dprintf(file, "%s %d %s\n", word, (int)getpid(), text);
  close(file);
}
#endif

static atomic_bool has_sent, has_complained;

void note_drawn(void) { write_note("drew", ""); }

void note_sent(int frames) {
  if (frames && !atomic_exchange(&has_sent, true)) write_note("sent", "");
}

void complain(const char *cause) {
  if (atomic_exchange(&has_complained, true)) return;
  fprintf(stderr, "glitchwatch cannot read this game's frames: %s.\n", cause);
  write_note("failed", cause);
}

void notes_forget(void) { has_sent = has_complained = false; }
