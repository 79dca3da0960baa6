/* What is bound in place of a material's texture. */
#include "glfault.h"

enum { SIDE = 128, MAX_MATERIALS = 128 };

static const GLenum STORES[8] = {
  GL_PACK_ROW_LENGTH,   GL_PACK_SKIP_ROWS,   GL_PACK_SKIP_PIXELS,   GL_PACK_ALIGNMENT,
  GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_ALIGNMENT,
};

/* Makes pixels travel to and from plain memory, whatever the game had set. */
Transfer begin_transfer(void) {
  Transfer saved = {{get(GL_PIXEL_PACK_BUFFER_BINDING), get(GL_PIXEL_UNPACK_BUFFER_BINDING)}};
  GL(glBindBuffer)(GL_PIXEL_PACK_BUFFER, 0);
  GL(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, 0);
  for (int i = 0; i < 8; i++) {
    saved.store[i] = get(STORES[i]);
    GL(glPixelStorei)(STORES[i], i % 4 == 3 ? 4 : 0);
  }
  return saved;
}

void end_transfer(Transfer saved) {
  GL(glBindBuffer)(GL_PIXEL_PACK_BUFFER, saved.buffer[0]);
  GL(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, saved.buffer[1]);
  for (int i = 0; i < 8; i++) GL(glPixelStorei)(STORES[i], saved.store[i]);
}

/* Colours are 0xBBGGRR. Most engines use magenta, flat or checked with black. */
static unsigned placeholder(int x, int y) {
  static const unsigned PAIRS[][2] = {
    {0xff00ff, 0xff00ff}, {0xff00ff, 0xff00ff}, {0xff00ff, 0xff00ff}, {0xff00ff, 0xff00ff},
    {0xc030ff, 0xc030ff}, {0xffff00, 0xffff00}, {0xff00ff, 0x000000}, {0xff00ff, 0x000000},
    {0xff00ff, 0x000000}, {0xf800f8, 0x000000}, {0xdc00a0, 0x000000}, {0xff00ff, 0xffffff},
    {0xff00ff, 0x00ff00}, {0x0000ff, 0xff0000}, {0x00ffff, 0x000000}, {0xffffff, 0x606060},
  };
  const unsigned *pair = PAIRS[SETTING(sizeof PAIRS / sizeof *PAIRS)];
  int cell = 4 << SETTING(5);
  return pair[(x / cell + y / cell) % 2];
}

/* Memory that held something else: noise, runs, compressed blocks, or records of a fixed length. */
static unsigned garbage(int x, int y) {
  unsigned block = x / 4 + 131 * (y / 4);
  int run_x = SETTING(5);
  int run_y = SETTING(4);
  int record = 3 + SETTING(45);
  switch (SETTING(5)) {
  case 0: return mix(2 * block + mix(x + SIDE * y) % 2);
  case 1: return mix((x + SIDE * y) % record + (mix(y / 8) % 3 ? 0 : x * y));
  case 2: return mix(y >> run_y) % 3 ? mix((x >> run_x) + 131 * y) : 0;
  default: return mix((x >> run_x) + 131 * (y >> run_y));
  }
}

/* A material with no texture: white, or grey, or one plain colour. */
static unsigned flat_colour(void) {
  if (SETTING(2)) return 0xffffff;
  return SETTING(2) ? 0x010101 * (96 + SETTING(128)) : mix(1) & 0xffffff;
}

/* A light map that is unlit, fully lit, or striped and blotched as a broken shadow map is. */
static unsigned wrong_light(int x, int y) {
  int block = 1 << SETTING(4);
  switch (SETTING(4)) {
  case 0: return 0;
  case 1: return 0xffffff;
  case 2: return (x + y / 3) / block % 2 ? 0xc0c0c0 : 0x101010;
  default: return mix(x / block + 131 * (y / block)) % 2 ? 0xc0c0c0 : 0x101010;
  }
}

static unsigned texel(int x, int y) {
  switch (fault) {
  case TEXTURE_GARBAGE: return garbage(x, y);
  case MISSING_TEXTURE: return placeholder(x, y);
  case FLAT_MATERIAL: return flat_colour();
  case BROKEN_LIGHTING: return wrong_light(x, y);
  default: return 0;
  }
}

static void fill_stand_in(void) {
  static unsigned texels[SIDE * SIDE];
  Transfer saved = begin_transfer();
  /* Every level is filled, since a sampler of the game's may ask for mipmaps. */
  for (int level = 0, side = SIDE; side; level++, side /= 2) {
    for (int i = 0; i < side * side; i++) texels[i] = 0xff000000 | texel(i % side, i / side);
    GL(glTexImage2D)(GL_TEXTURE_2D, level, GL_RGBA, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
  }
  end_transfer(saved);
  if (fault == MISSING_TEXTURE) GL(glGenerateMipmap)(GL_TEXTURE_2D);
  GL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, SETTING(2) ? GL_LINEAR : GL_LINEAR_MIPMAP_NEAREST);
  GL(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, SETTING(4) ? GL_NEAREST : GL_LINEAR);
}

static GLuint materials[MAX_MATERIALS];

void note_material(GLuint texture) { materials[texture % MAX_MATERIALS] = texture; }

/* Another of the game's own textures, as a stale handle gives: a font, an atlas, a light map. */
static GLuint other_material(GLuint texture) {
  GLuint best = texture;
  for (int i = 0; i < MAX_MATERIALS; i++) {
    GLuint other = materials[i];
    if (!other || other == texture) continue;
    int is_better = best == texture || mix(other * 977 + texture) < mix(best * 977 + texture);
    if (is_better && GL(glIsTexture)(other)) best = other;
  }
  return best;
}

GLuint bind_stand_in(GLuint texture) {
  static GLuint own;
  static int64_t made_for = -1;
  if (!own) GL(glGenTextures)(1, &own);
  GLuint name = fault == WRONG_TEXTURE || fault == Z_FIGHTING ? other_material(texture) : own;
  GL(glBindTexture)(GL_TEXTURE_2D, name);
  if (name == own && made_for != seed * 256LL + fault) {
    made_for = seed * 256LL + fault;
    fill_stand_in();
  }
  return name;
}
