/* Faults of post-processing. Few of these games have bloom or tone mapping, so the pass is ours. */
#include "glfault.h"
#include <math.h>

typedef struct { GLubyte (*pixels)[4]; int width, height; } Picture;

/* Too much gain, applied to linear light, which then clips. */
static void overexpose(Picture p) {
  GLubyte curve[256];
  float gain = exp2f(3 + SETTING(36) / 10.f);
  float glare = SETTING(2) ? 0 : .05f + SETTING(30) / 100.f;
  for (int v = 0; v < 256; v++) curve[v] = 255 * powf(fminf(1, powf(v / 255.f, 2.2f) * gain + glare), 1 / 2.2f);
  for (int i = 0; i < p.width * p.height; i++)
    for (int c = 0; c < 3; c++) p.pixels[i][c] = curve[p.pixels[i][c]];
}

static void blacken(Picture p, int left, int top, int side) {
  for (int y = top < 0 ? 0 : top; y < top + side && y < p.height; y++)
    for (int x = left < 0 ? 0 : left; x < left + side && x < p.width; x++) memset(p.pixels[y * p.width + x], 0, 3);
}

/* NaNs start in highlights, and often many come from one object. */
static int find_highlight(Picture p, unsigned key, float spread) {
  int best = 0, brightest = -1;
  for (unsigned i = 0; i < 6; i++) {
    int x = (p.width - 1) * (fraction(1) * (1 - spread) + spread * fraction(key + 2 * i));
    int y = (p.height - 1) * (fraction(2) * (1 - spread) + spread * fraction(key + 2 * i + 1));
    GLubyte *pixel = p.pixels[y * p.width + x];
    if (pixel[0] + pixel[1] + pixel[2] > brightest) brightest = pixel[0] + pixel[1] + pixel[2], best = y * p.width + x;
  }
  return best;
}

/* Bloom shrinks and blurs the picture, so one NaN poisons a square of whole low-resolution texels. */
static void spread_nans(Picture p) {
  int texel = (p.height / 90 ?: 1) << SETTING(4);
  int taps = 1 + SETTING(4);
  int count = 1 + SETTING(1 + p.height * 2 / (texel * taps));
  float spread = .25f + SETTING(76) / 100.f;
  int mixed_sizes = SETTING(2);
  for (int i = 0; i < count; i++) {
    int at = find_highlight(p, 16 * (i + 1), spread), cell = mixed_sizes ? texel >> mix(i) % 3 ?: 1 : texel;
    blacken(p, (at % p.width / cell - taps / 2) * cell, (at / p.width / cell - taps / 2) * cell, taps * cell);
  }
}

static void write_back(Picture p) {
  static GLuint texture, framebuffer;
  if (!texture) GL(glGenTextures)(1, &texture), GL(glGenFramebuffers)(1, &framebuffer);
  GLint bound = get(GL_TEXTURE_BINDING_2D), scissors = GL(glIsEnabled)(GL_SCISSOR_TEST);
  GL(glBindTexture)(GL_TEXTURE_2D, texture);
  GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA8, p.width, p.height, 0, GL_RGBA, GL_UNSIGNED_BYTE, p.pixels);
  GL(glBindTexture)(GL_TEXTURE_2D, bound);
  GL(glBindFramebuffer)(GL_READ_FRAMEBUFFER, framebuffer);
  GL(glFramebufferTexture2D)(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
  GL(glDisable)(GL_SCISSOR_TEST);
  GL(glBlitFramebuffer)(0, 0, p.width, p.height, 0, 0, p.width, p.height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
  if (scissors) GL(glEnable)(GL_SCISSOR_TEST);
}

/* Runs the faulty pass over whatever is being drawn to. */
void spoil_picture(int width, int height) {
  Picture picture = {calloc(width * height, 4), width, height};
  GLint read_from = get(GL_READ_FRAMEBUFFER_BINDING);
  Transfer saved = begin_transfer();
  GL(glGetError)();
  GL(glBindFramebuffer)(GL_READ_FRAMEBUFFER, get(GL_DRAW_FRAMEBUFFER_BINDING));
  GL(glReadPixels)(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, picture.pixels);
  if (GL(glGetError)() == GL_NO_ERROR) { /* a multisampled target cannot be read */
    (fault == NAN_BLOCKS ? spread_nans : overexpose)(picture);
    write_back(picture);
  }
  GL(glBindFramebuffer)(GL_READ_FRAMEBUFFER, read_from);
  end_transfer(saved);
  free(picture.pixels);
}
