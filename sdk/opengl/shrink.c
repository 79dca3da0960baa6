/* Shrinks the window's picture on the GPU, so that less is read back. It leaves the game's state as
 * it was, and makes no call that could raise an error. */
#include "driver.h"

typedef struct Target Target;

static int get(const Gl *gl, unsigned name) {
  int value = 0;
  gl->GetIntegerv(name, &value);
  return value;
}

/* Leaves it bound for drawing. */
static bool fit(const Gl *gl, Target *target, const Surface *size, unsigned format) {
  if (!target->framebuffer) {
    gl->GenFramebuffers(1, &target->framebuffer);
    gl->GenRenderbuffers(1, &target->renderbuffer);
  }
  gl->BindFramebuffer(GL_DRAW_FRAMEBUFFER, target->framebuffer);
  if (target->width == size->width && target->height == size->height && target->format == format)
    return target->is_complete;
  target->width = size->width, target->height = size->height, target->format = format;
  int bound = get(gl, GL_RENDERBUFFER_BINDING);
  gl->BindRenderbuffer(GL_RENDERBUFFER, target->renderbuffer);
  gl->RenderbufferStorage(GL_RENDERBUFFER, format, (int)size->width, (int)size->height);
  gl->BindRenderbuffer(GL_RENDERBUFFER, (unsigned)bound);
  gl->FramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER,
                              target->renderbuffer);
  target->is_complete = gl->CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
  return target->is_complete;
}

/* A blit under OpenGL ES decodes an sRGB window, so the target must encode again. */
static unsigned choose_format(const Shrinker *shrinker) {
  int encoding = 0;
  if (shrinker->is_es)
    shrinker->gl->GetFramebufferAttachmentParameteriv(
        GL_READ_FRAMEBUFFER, GL_BACK, GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING, &encoding);
  return encoding == GL_SRGB ? GL_SRGB8_ALPHA8 : GL_RGBA8;
}

/* Each viewport has a scissor test of its own, and a blit obeys the first. */
static void set_enabled(const Shrinker *shrinker, unsigned name, bool is_enabled) {
  const Gl *gl = shrinker->gl;
  if (name == GL_SCISSOR_TEST && !shrinker->is_es && shrinker->version >= 41)
    (is_enabled ? gl->Enablei : gl->Disablei)(name, 0);
  else (is_enabled ? gl->Enable : gl->Disable)(name);
}

/* Leaves the target bound for reading. */
static void blit(const Shrinker *shrinker, const Surface *from, const Target *to, unsigned filter) {
  static const unsigned in_the_way[] = {GL_SCISSOR_TEST, GL_RASTERIZER_DISCARD,
                                        GL_FRAMEBUFFER_SRGB};
  const Gl *gl = shrinker->gl;
  const int count = shrinker->is_es ? 2 : 3;
  bool were_enabled[3];
  for (int at = 0; at < count; at++)
    if ((were_enabled[at] = gl->IsEnabled(in_the_way[at])))
      set_enabled(shrinker, in_the_way[at], false);
  gl->BindFramebuffer(GL_DRAW_FRAMEBUFFER, to->framebuffer);
  gl->BlitFramebuffer(0, 0, (int)from->width, (int)from->height, 0, 0, (int)to->width,
                      (int)to->height, GL_COLOR_BUFFER_BIT, filter);
  gl->BindFramebuffer(GL_READ_FRAMEBUFFER, to->framebuffer);
  for (int at = 0; at < count; at++)
    if (were_enabled[at]) set_enabled(shrinker, in_the_way[at], true);
}

/* Samples must be resolved at full size first. Before OpenGL 4.4 and under ES, that is an error
 * unless the target has the very format of the window, which cannot be asked for. */
static bool prepare_targets(Shrinker *shrinker, const Surface *from, const Surface *to,
                            bool has_samples) {
  const unsigned format = choose_format(shrinker);
  if (has_samples && (shrinker->is_es || shrinker->version < 44)) return false;
  return (!has_samples || fit(shrinker->gl, &shrinker->resolved, from, format)) &&
         fit(shrinker->gl, &shrinker->small, to, format);
}

bool shrink(Shrinker *shrinker, const Surface *from, const Surface *to) {
  const Gl *gl = shrinker->gl;
  if (shrinker->version < 30) return false;
  int drawn = get(gl, GL_FRAMEBUFFER_BINDING);
  gl->BindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
  bool has_samples = get(gl, GL_SAMPLE_BUFFERS);
  bool is_ready = prepare_targets(shrinker, from, to, has_samples);
  if (is_ready && has_samples) blit(shrinker, from, &shrinker->resolved, GL_NEAREST);
  if (is_ready) blit(shrinker, from, &shrinker->small, GL_LINEAR);
  gl->BindFramebuffer(GL_DRAW_FRAMEBUFFER, (unsigned)drawn);
  return is_ready;
}

static void delete_target(const Gl *gl, Target *target) {
  if (!target->framebuffer) return;
  gl->DeleteFramebuffers(1, &target->framebuffer);
  gl->DeleteRenderbuffers(1, &target->renderbuffer);
  *target = (Target){0};
}

void shrinker_delete_targets(Shrinker *shrinker) {
  delete_target(shrinker->gl, &shrinker->small);
  delete_target(shrinker->gl, &shrinker->resolved);
}
