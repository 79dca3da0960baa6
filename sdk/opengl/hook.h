/* What the hook's files share. It needs no OpenGL, EGL or X header, so that it builds on any
 * machine with a C compiler. */
#pragma once

#include "../common/common.h"

/* interpose.c */

typedef enum { GLX, EGL } Api;

typedef struct {
  Api api;
  void *swap; /* the driver's function, which tells which library the game draws with */
  void *display, *drawable;
} Swap;

typedef struct {
  Api api;
  void *display, *context, *drawable;
  uint32_t width, height;
} Surface;

/* False unless the swap shows what this thread's context has drawn. */
bool find_surface(const Swap *swap, Surface *surface);
bool measure_surface(const Swap *swap, Surface *surface);
void *find_gl_function(const Swap *swap, const char *name);

/* readback.c. Functions that call OpenGL need the reader's context to be current. */

typedef struct Reader Reader;

Reader *reader_open(const Swap *swap);
const char *reader_obstacle(const Reader *reader); /* why it cannot read, or NULL */
const char *reader_gpu(const Reader *reader);
const char *reader_driver(const Reader *reader);
void reader_start(Reader *reader, glitchwatch_client *client, const Surface *surface);
int reader_collect(Reader *reader, glitchwatch_client *client); /* how many frames it sent */
void reader_delete_buffers(Reader *reader);

/* These call no OpenGL, and suit any thread. */
int reader_rescue(Reader *reader, glitchwatch_client *client);
bool reader_can_rescue(const Reader *reader);
void reader_close(Reader *reader, glitchwatch_client *client);

/* capture.c */

void before_swap(const Swap *swap);
/* With no context, all of the display's. `current` is this thread's context. */
void before_destroying(Api api, void *display, void *context, void *current);

/* For the game, which finds them with dlsym. `severity` is a glitchwatch_severity. */
EXPORT void glitchwatch_opengl_report(const char *title, int severity);
EXPORT void glitchwatch_opengl_await_reports(void);
