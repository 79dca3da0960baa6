/* State is spoiled around each draw and put back, so nothing outlasts the fault. */
#include "glfault.h"

static struct {
  GLenum unit;
  GLint texture, stand_in, polygon_mode, front_face, alpha_source, depth_function, viewport[4];
  GLboolean mask[4], depth_test, blend;
  GLdouble depth_range[2];
} saved;

GLint texture_on(GLenum unit) {
  GLint active = get(GL_ACTIVE_TEXTURE);
  GL(glActiveTexture)(unit);
  GLint texture = get(GL_TEXTURE_BINDING_2D);
  GL(glActiveTexture)(active);
  return texture;
}

static int remaps_texture(void) { return fault == WRONG_COORDINATES || fault == SWIZZLED_TEXTURE; }

int swaps_texture(void) {
  return fault == MISSING_TEXTURE || fault == TEXTURE_GARBAGE || fault == BLACK_TEXTURE ||
         fault == WRONG_TEXTURE || fault == FLAT_MATERIAL || remaps_texture();
}

static void swap_texture(GLenum unit) {
  GLint active = get(GL_ACTIVE_TEXTURE);
  saved.unit = unit, saved.texture = texture_on(unit);
  if (!saved.texture) return;
  GL(glActiveTexture)(unit);
  saved.stand_in = remaps_texture() ? bind_remapped(saved.texture) : bind_stand_in(saved.texture);
  GL(glActiveTexture)(active);
}

static void restore_texture(void) {
  if (!saved.stand_in || texture_on(saved.unit) != saved.stand_in) return; /* a display list may bind its own */
  GLint active = get(GL_ACTIVE_TEXTURE);
  GL(glActiveTexture)(saved.unit);
  GL(glBindTexture)(GL_TEXTURE_2D, saved.texture);
  GL(glActiveTexture)(active);
}

/* Sets where a texture's alpha is read from, which shaders that discard obey too. Returns the old source. */
static GLint exchange_alpha(GLint texture, GLint source) {
  GLint active = get(GL_ACTIVE_TEXTURE), old = GL_ALPHA;
  if (!texture) return old;
  GL(glActiveTexture)(GL_TEXTURE0);
  GLint bound = get(GL_TEXTURE_BINDING_2D);
  GL(glBindTexture)(GL_TEXTURE_2D, texture);
  GL(glGetTexParameteriv)(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_A, &old);
  GL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_A, source);
  GL(glBindTexture)(GL_TEXTURE_2D, bound);
  GL(glActiveTexture)(active);
  return old;
}

static void set(GLenum capability, int on) { (on ? GL(glEnable) : GL(glDisable))(capability); }

/* As a stale or doubled matrix gives: the mesh is moved and scaled on the screen. */
static void displace(const GLint *view) {
  float across = .5f + SETTING(150) / 100.f;
  float down = SETTING(2) ? across : .5f + fraction(3) * 1.5f;
  GL(glViewport)(view[0] + view[2] * ((1 - across) / 2 + .5f * fraction(1) - .25f),
                 view[1] + view[3] * ((1 - down) / 2 + .5f * fraction(2) - .25f), view[2] * across, view[3] * down);
}

void spoil_state(GLuint texture) {
  memset(&saved, 0, sizeof saved);
  if (fault == LOST_CHANNEL) {
    int kept = 1 + SETTING(6);
    GL(glGetBooleanv)(GL_COLOR_WRITEMASK, saved.mask);
    GL(glColorMask)(saved.mask[0] && kept & 1, saved.mask[1] && kept & 2, saved.mask[2] && kept & 4, saved.mask[3]);
  } else if (fault == WIREFRAME) {
    saved.polygon_mode = get(GL_POLYGON_MODE);
    GL(glPolygonMode)(GL_FRONT_AND_BACK, GL_LINE);
  } else if (fault == NO_DEPTH_TEST) {
    saved.depth_test = GL(glIsEnabled)(GL_DEPTH_TEST);
    GL(glDisable)(GL_DEPTH_TEST);
  } else if (fault == SOLID_ALPHA) {
    saved.blend = GL(glIsEnabled)(GL_BLEND), saved.texture = texture;
    saved.alpha_source = exchange_alpha(texture, GL_ONE);
    GL(glDisable)(GL_BLEND);
  } else if (fault == INSIDE_OUT) {
    saved.front_face = get(GL_FRONT_FACE);
    GL(glFrontFace)(saved.front_face == GL_CW ? GL_CCW : GL_CW);
  } else if (fault == WRONG_TRANSFORM) {
    GL(glGetIntegerv)(GL_VIEWPORT, saved.viewport);
    displace(saved.viewport);
  } else if (fault == WRONG_BLEND) {
    spoil_blending();
  } else if (fault == BROKEN_LIGHTING) {
    swap_texture(GL_TEXTURE1); /* where engines keep a light map or a shadow map */
  } else if (swaps_texture()) {
    swap_texture(GL_TEXTURE0);
  }
}

void mend_state(void) {
  const GLint *view = saved.viewport;
  if (fault == LOST_CHANNEL) GL(glColorMask)(saved.mask[0], saved.mask[1], saved.mask[2], saved.mask[3]);
  if (fault == WIREFRAME) GL(glPolygonMode)(GL_FRONT_AND_BACK, saved.polygon_mode);
  if (fault == NO_DEPTH_TEST) set(GL_DEPTH_TEST, saved.depth_test);
  if (fault == SOLID_ALPHA) set(GL_BLEND, saved.blend), exchange_alpha(saved.texture, saved.alpha_source);
  if (fault == INSIDE_OUT) GL(glFrontFace)(saved.front_face);
  if (fault == WRONG_TRANSFORM) GL(glViewport)(view[0], view[1], view[2], view[3]);
  if (fault == WRONG_BLEND) mend_blending();
  restore_texture();
}

/* Z-fighting: the mesh is drawn again in another material, at a depth that differs only by rounding.
 * The error is new in each frame, as it is under a moving camera. */
void begin_rival(GLuint texture) {
  double error = (.3 + fraction(control->frames + texture)) / (1 << 24);
  GL(glGetDoublev)(GL_DEPTH_RANGE, saved.depth_range);
  saved.depth_function = get(GL_DEPTH_FUNC);
  GL(glDepthRange)(saved.depth_range[0] + 4 * error * fraction(~control->frames), saved.depth_range[1] - error);
  GL(glDepthFunc)(GL_LESS);
  swap_texture(GL_TEXTURE0);
}

void end_rival(void) {
  GL(glDepthRange)(saved.depth_range[0], saved.depth_range[1]);
  GL(glDepthFunc)(saved.depth_function);
}
