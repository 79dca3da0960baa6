/* Reads one context's back buffer through pixel buffers, and never waits for the GPU.
 *
 * glGetError would swallow the game's own errors, so it is never called. Instead each call is made
 * only where the context's version or extensions allow it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

enum {
  BUFFERS = 3,         /* drivers run up to two frames ahead of the GPU */
  UNFENCED_SWAPS = 2,  /* with no fence, a read is taken to have finished after this many */
  MOST_PACK_VALUES = 6,
  TRANSFER_VALUES = 7
};

/* Written at both ends of a mapped buffer before a read. A thread with no context cannot ask a
 * fence, but it can see that these have gone. */
static const uint8_t UNREAD[8] = {0x67, 0x9c, 0x17, 0xe2, 0x3b, 0xd1, 0x58, 0xa6};

typedef struct {
  unsigned name;
  uint32_t width, height;
  uint8_t *mapped; /* for as long as the buffer lives, where the driver can do that */
  void *fence;
  uint64_t ticket; /* 0 once the frame is sent */
  int swaps;       /* since its read began */
  bool looked_whole;
} Buffer;

struct Reader {
  Gl gl;
  int version; /* 21 for 2.1 */
  bool is_es, has_fences, has_storage, has_transfer;
  unsigned framebuffer_target, framebuffer_binding; /* 0 with no framebuffer objects */
  unsigned pack_names[MOST_PACK_VALUES];
  int pack_count;
  const char *obstacle;
  char gpu[256], driver[256];
  Shrinker shrinker;
  Buffer buffers[BUFFERS];
  int oldest, under_way;
};

/* ---- What the context can do ---------------------------------------------------------------- */

static int get(const Reader *reader, unsigned name) {
  int value = 0;
  reader->gl.GetIntegerv(name, &value);
  return value;
}

static bool has_extension(const Reader *reader, const char *name) {
  if (reader->version >= 30) {
    for (int at = get(reader, GL_NUM_EXTENSIONS); at--;) {
      const char *each = reader->gl.GetStringi(GL_EXTENSIONS, (unsigned)at);
      if (each && !strcmp(each, name)) return true;
    }
    return false;
  }
  size_t size = strlen(name);
  const char *at = reader->gl.GetString(GL_EXTENSIONS);
  for (; at && (at = strstr(at, name)); at += size)
    if (at[size] == ' ' || !at[size]) return true;
  return false;
}

static bool has_old_functions(const Reader *reader) {
  if (reader->version < 30) return true;
  if (get(reader, GL_CONTEXT_FLAGS) & GL_CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT) return false;
  if (reader->version == 30) return true;
  if (reader->version == 31) return has_extension(reader, "GL_ARB_compatibility");
  return !(get(reader, GL_CONTEXT_PROFILE_MASK) & GL_CONTEXT_CORE_PROFILE_BIT);
}

static void learn_es(Reader *reader, const Swap *swap) {
  if (reader->version < 30) {
    reader->obstacle = "it draws with OpenGL ES 2 or older, which has no pixel buffers";
    return;
  }
  reader->has_fences = true;
  reader->has_storage = has_extension(reader, "GL_EXT_buffer_storage");
  reader->gl.BufferStorage = find_gl_function(swap, "glBufferStorageEXT");
  reader->framebuffer_target = GL_READ_FRAMEBUFFER;
  reader->framebuffer_binding = GL_READ_FRAMEBUFFER_BINDING;
}

static void learn_desktop(Reader *reader, const Swap *swap) {
  if (reader->version < 21 &&
      (reader->version < 15 || !has_extension(reader, "GL_ARB_pixel_buffer_object"))) {
    reader->obstacle = "its OpenGL is older than 2.1, and has no pixel buffers";
    return;
  }
  reader->has_fences = reader->version >= 32 || has_extension(reader, "GL_ARB_sync");
  reader->has_storage = reader->has_fences && has_extension(reader, "GL_ARB_buffer_storage");
  reader->has_transfer = has_old_functions(reader);
  bool is_standard = reader->version >= 30 || has_extension(reader, "GL_ARB_framebuffer_object");
  if (!is_standard) reader->gl.BindFramebuffer = find_gl_function(swap, "glBindFramebufferEXT");
  if (is_standard || has_extension(reader, "GL_EXT_framebuffer_blit")) {
    reader->framebuffer_target = GL_READ_FRAMEBUFFER;
    reader->framebuffer_binding = GL_READ_FRAMEBUFFER_BINDING;
  } else if (has_extension(reader, "GL_EXT_framebuffer_object")) {
    reader->framebuffer_target = GL_FRAMEBUFFER;
    reader->framebuffer_binding = GL_FRAMEBUFFER_BINDING;
  }
}

static void learn_packing(Reader *reader) {
  static const unsigned always[] = {GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS,
                                    GL_PACK_SKIP_PIXELS};
  memcpy(reader->pack_names, always, sizeof always);
  reader->pack_count = sizeof always / sizeof *always;
  if (has_extension(reader, "GL_MESA_pack_invert"))
    reader->pack_names[reader->pack_count++] = GL_PACK_INVERT_MESA;
  else if (has_extension(reader, "GL_ANGLE_pack_reverse_row_order"))
    reader->pack_names[reader->pack_count++] = GL_PACK_REVERSE_ROW_ORDER_ANGLE;
}

Reader *reader_open(const Swap *swap) {
  Reader *reader = calloc(1, sizeof *reader);
  if (!reader) return NULL;
#define AS_LOOKUP(result, name, ...) reader->gl.name = find_gl_function(swap, "gl" #name);
  GL_FUNCTIONS(AS_LOOKUP)
  const char *version = reader->gl.GetString ? reader->gl.GetString(GL_VERSION) : NULL;
  int major = 0, minor = 0;
  if (!version || sscanf(version + strcspn(version, "0123456789"), "%d.%d", &major, &minor) != 2) {
    reader->obstacle = "its driver gives no OpenGL version";
    return reader;
  }
  const char *gpu = reader->gl.GetString(GL_RENDERER);
  snprintf(reader->gpu, sizeof reader->gpu, "%s", gpu ? gpu : "");
  snprintf(reader->driver, sizeof reader->driver, "%s", version);
  reader->version = major * 10 + minor;
  reader->is_es = !strncmp(version, "OpenGL ES", 9);
  (reader->is_es ? learn_es : learn_desktop)(reader, swap);
  learn_packing(reader);
  reader->shrinker =
      (Shrinker){.gl = &reader->gl, .version = reader->version, .is_es = reader->is_es};
  return reader;
}

const char *reader_obstacle(const Reader *reader) { return reader->obstacle; }
const char *reader_gpu(const Reader *reader) { return reader->gpu; }
const char *reader_driver(const Reader *reader) { return reader->driver; }

/* ---- The game's state ----------------------------------------------------------------------- */

typedef struct {
  int framebuffer, read_buffer, pack[MOST_PACK_VALUES];
  float transfer[TRANSFER_VALUES];
} ReadState;

static const unsigned TRANSFER_NAMES[TRANSFER_VALUES] = {
    GL_RED_SCALE,  GL_GREEN_SCALE, GL_BLUE_SCALE, GL_RED_BIAS,
    GL_GREEN_BIAS, GL_BLUE_BIAS,   GL_MAP_COLOR};

static const ReadState PLAIN = {.pack = {4}, .transfer = {1, 1, 1}};

/* Only what differs is set, since each change of state makes work for the driver. */
static void change_packing(const Reader *reader, const ReadState *from, const ReadState *to) {
  for (int at = 0; at < reader->pack_count; at++)
    if (from->pack[at] != to->pack[at])
      reader->gl.PixelStorei(reader->pack_names[at], to->pack[at]);
  for (int at = 0; reader->has_transfer && at < TRANSFER_VALUES; at++)
    if (from->transfer[at] != to->transfer[at])
      reader->gl.PixelTransferf(TRANSFER_NAMES[at], to->transfer[at]);
}

/* The read buffer belongs to the framebuffer, so the window's is asked for once that is bound. */
static ReadState prepare_to_read(const Reader *reader) {
  ReadState game = {0};
  if (reader->framebuffer_target) game.framebuffer = get(reader, reader->framebuffer_binding);
  if (game.framebuffer) reader->gl.BindFramebuffer(reader->framebuffer_target, 0);
  game.read_buffer = get(reader, GL_READ_BUFFER);
  for (int at = 0; at < reader->pack_count; at++)
    game.pack[at] = get(reader, reader->pack_names[at]);
  for (int at = 0; reader->has_transfer && at < TRANSFER_VALUES; at++)
    reader->gl.GetFloatv(TRANSFER_NAMES[at], &game.transfer[at]);
  change_packing(reader, &game, &PLAIN);
  return game;
}

static void restore(const Reader *reader, const ReadState *game) {
  change_packing(reader, &PLAIN, game);
  if (game->framebuffer)
    reader->gl.BindFramebuffer(reader->framebuffer_target, (unsigned)game->framebuffer);
}

/* GL_DOUBLEBUFFER describes the framebuffer that is bound for drawing. */
static unsigned find_shown_buffer(const Reader *reader) {
  if (reader->is_es) return GL_BACK;
  bool is_split = reader->framebuffer_target == GL_READ_FRAMEBUFFER;
  int drawn = is_split ? get(reader, GL_FRAMEBUFFER_BINDING) : 0;
  if (drawn) reader->gl.BindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
  bool is_double = get(reader, GL_DOUBLEBUFFER);
  if (drawn) reader->gl.BindFramebuffer(GL_DRAW_FRAMEBUFFER, (unsigned)drawn);
  return is_double ? GL_BACK : GL_FRONT;
}

/* OpenGL ES will not read a floating-point surface as bytes. */
static bool is_readable(const Reader *reader) {
  int type = 0;
  if (reader->is_es)
    reader->gl.GetFramebufferAttachmentParameteriv(GL_READ_FRAMEBUFFER, GL_BACK,
                                                   GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE, &type);
  return type != GL_FLOAT;
}

/* ---- Buffers -------------------------------------------------------------------------------- */

static size_t size_of(const Buffer *buffer) { return (size_t)buffer->width * buffer->height * 4; }

/* Leaves it bound. */
static void fit(const Reader *reader, Buffer *buffer, const Surface *surface) {
  const Gl *gl = &reader->gl;
  const unsigned access =
      GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  if (buffer->width == surface->width && buffer->height == surface->height) {
    gl->BindBuffer(GL_PIXEL_PACK_BUFFER, buffer->name);
    return;
  }
  if (buffer->name) gl->DeleteBuffers(1, &buffer->name);
  *buffer = (Buffer){.width = surface->width, .height = surface->height};
  intptr_t size = (intptr_t)size_of(buffer);
  gl->GenBuffers(1, &buffer->name);
  gl->BindBuffer(GL_PIXEL_PACK_BUFFER, buffer->name);
  if (reader->has_storage && size >= (intptr_t)sizeof UNREAD) {
    gl->BufferStorage(GL_PIXEL_PACK_BUFFER, size, NULL, access | GL_CLIENT_STORAGE_BIT);
    buffer->mapped = gl->MapBufferRange(GL_PIXEL_PACK_BUFFER, 0, size, access);
  } else {
    gl->BufferData(GL_PIXEL_PACK_BUFFER, size, NULL, GL_STREAM_READ);
  }
}

static void read_into(const Reader *reader, Buffer *buffer) {
  const Gl *gl = &reader->gl;
  if (buffer->mapped) {
    memcpy(buffer->mapped, UNREAD, sizeof UNREAD);
    memcpy(buffer->mapped + size_of(buffer) - sizeof UNREAD, UNREAD, sizeof UNREAD);
  }
  gl->ReadPixels(0, 0, (int)buffer->width, (int)buffer->height, reader->is_es ? GL_RGBA : GL_BGRA,
                 GL_UNSIGNED_BYTE, NULL);
  if (reader->has_fences) buffer->fence = gl->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  buffer->swaps = 0, buffer->looked_whole = false;
}

static void read_window(Reader *reader, glitchwatch_client *client, Buffer *buffer,
                        const Surface *surface, unsigned read_buffer) {
  const Gl *gl = &reader->gl;
  unsigned shown = find_shown_buffer(reader);
  Surface smaller = *surface;
  if (read_buffer != shown) gl->ReadBuffer(shown);
  bool is_shrunk = glitchwatch_shrink_size(client, &smaller.width, &smaller.height) &&
                   shrink(&reader->shrinker, surface, &smaller);
  fit(reader, buffer, is_shrunk ? &smaller : surface);
  read_into(reader, buffer);
  if (is_shrunk) gl->BindFramebuffer(GL_READ_FRAMEBUFFER, 0);
  if (read_buffer != shown) gl->ReadBuffer(read_buffer);
}

void reader_start(Reader *reader, glitchwatch_client *client, const Surface *surface) {
  uint64_t ticket = glitchwatch_reserve(client);
  if (!ticket || reader->under_way == BUFFERS) {
    glitchwatch_send_reserved(client, ticket, NULL);
    return;
  }
  ReadState game = prepare_to_read(reader);
  if (is_readable(reader)) {
    Buffer *buffer = &reader->buffers[(reader->oldest + reader->under_way++) % BUFFERS];
    int bound = get(reader, GL_PIXEL_PACK_BUFFER_BINDING);
    read_window(reader, client, buffer, surface, (unsigned)game.read_buffer);
    buffer->ticket = ticket;
    reader->gl.BindBuffer(GL_PIXEL_PACK_BUFFER, (unsigned)bound);
  } else {
    reader->obstacle = "it draws to a floating-point window with OpenGL ES";
    glitchwatch_send_reserved(client, ticket, NULL);
  }
  restore(reader, &game);
}

static bool send_pixels(const Reader *reader, glitchwatch_client *client, Buffer *buffer,
                        const void *pixels) {
  glitchwatch_format format = reader->is_es ? GLITCHWATCH_RGBA : GLITCHWATCH_BGRA;
  glitchwatch_frame frame = {pixels, buffer->width, buffer->height, 0, format, true};
  glitchwatch_result result = glitchwatch_send_reserved(client, buffer->ticket, &frame);
  buffer->ticket = 0;
  return result == GLITCHWATCH_OK;
}

static bool map_and_send(const Reader *reader, glitchwatch_client *client, Buffer *buffer) {
  const Gl *gl = &reader->gl;
  int bound = get(reader, GL_PIXEL_PACK_BUFFER_BINDING);
  gl->BindBuffer(GL_PIXEL_PACK_BUFFER, buffer->name);
  void *pixels = reader->is_es ? gl->MapBufferRange(GL_PIXEL_PACK_BUFFER, 0,
                                                    (intptr_t)size_of(buffer), GL_MAP_READ_BIT)
                               : gl->MapBuffer(GL_PIXEL_PACK_BUFFER, GL_READ_ONLY);
  bool is_sent = send_pixels(reader, client, buffer, pixels);
  if (pixels) gl->UnmapBuffer(GL_PIXEL_PACK_BUFFER);
  gl->BindBuffer(GL_PIXEL_PACK_BUFFER, (unsigned)bound);
  return is_sent;
}

static bool has_finished(const Reader *reader, const Buffer *buffer) {
  if (!buffer->fence) return buffer->swaps >= UNFENCED_SWAPS;
  return reader->gl.ClientWaitSync(buffer->fence, 0, 0) != GL_TIMEOUT_EXPIRED;
}

int reader_collect(Reader *reader, glitchwatch_client *client) {
  int sent = 0;
  for (int at = 0; at < reader->under_way; at++)
    reader->buffers[(reader->oldest + at) % BUFFERS].swaps++;
  while (reader->under_way && has_finished(reader, &reader->buffers[reader->oldest])) {
    Buffer *buffer = &reader->buffers[reader->oldest];
    if (buffer->fence) reader->gl.DeleteSync(buffer->fence);
    buffer->fence = NULL;
    if (buffer->ticket)
      sent += buffer->mapped ? send_pixels(reader, client, buffer, buffer->mapped)
                             : map_and_send(reader, client, buffer);
    reader->oldest = (reader->oldest + 1) % BUFFERS, reader->under_way--;
  }
  return sent;
}

bool reader_can_rescue(const Reader *reader) {
  for (int at = 0; at < BUFFERS; at++)
    if (reader->buffers[at].ticket && reader->buffers[at].mapped) return true;
  return false;
}

/* The GPU may write the two ends before the middle, so a frame goes only at the call after the one
 * that saw them written. */
int reader_rescue(Reader *reader, glitchwatch_client *client) {
  int sent = 0;
  for (int at = 0; at < reader->under_way; at++) {
    Buffer *buffer = &reader->buffers[(reader->oldest + at) % BUFFERS];
    if (!buffer->ticket || !buffer->mapped) continue;
    if (buffer->looked_whole) sent += send_pixels(reader, client, buffer, buffer->mapped);
    buffer->looked_whole =
        memcmp(buffer->mapped, UNREAD, sizeof UNREAD) &&
        memcmp(buffer->mapped + size_of(buffer) - sizeof UNREAD, UNREAD, sizeof UNREAD);
  }
  return sent;
}

void reader_delete_buffers(Reader *reader) {
  shrinker_delete_targets(&reader->shrinker);
  for (Buffer *buffer = reader->buffers; buffer < reader->buffers + BUFFERS; buffer++) {
    if (buffer->fence) reader->gl.DeleteSync(buffer->fence);
    if (buffer->name) reader->gl.DeleteBuffers(1, &buffer->name);
    *buffer = (Buffer){.ticket = buffer->ticket};
  }
}

void reader_close(Reader *reader, glitchwatch_client *client) {
  for (int at = 0; at < BUFFERS; at++)
    glitchwatch_send_reserved(client, reader->buffers[at].ticket, NULL);
  free(reader);
}
