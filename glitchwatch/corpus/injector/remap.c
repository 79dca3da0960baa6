/* A material's own texture, read at the wrong places. */
#include "glfault.h"

enum { SIDE = 128, LARGEST = 1024, CACHED = 64 };

typedef struct { int x, y; } Place;

/* Coordinates that lost an axis, were scaled, or were sheared. */
static Place wrong_coordinates(int x, int y) {
  int scale = 3 + SETTING(14);
  switch (SETTING(5)) {
  case 0: return (Place){x, SETTING(SIDE)};
  case 1: return (Place){SETTING(SIDE), y};
  case 2: return (Place){x * scale, y * scale};
  case 3: return (Place){x / scale + SETTING(SIDE), y / scale + SETTING(SIDE)};
  default: return (Place){x + y * scale, y};
  }
}

/* Memory that is tiled one way and read another. */
static Place swizzled(int x, int y) {
  int block = 2 << SETTING(4), across = SIDE / block;
  int index = x / block + y / block * across;
  if (SETTING(3) == 0) return (Place){(x + y * SIDE) % (SIDE - block), (x + y * SIDE) / (SIDE - block)};
  Place to = {0, 0};
  if (SETTING(2)) to = (Place){mix(index) % across, mix(~index) % across};
  else for (int bit = 0; bit < 8; bit++) to.x |= (index >> 2 * bit & 1) << bit, to.y |= (index >> (2 * bit + 1) & 1) << bit;
  return (Place){to.x * block + x % block, to.y * block + y % block};
}

/* Fills `own` from the bound texture. Returns 0 if that cannot be read. */
static int fill(GLuint own) {
  static unsigned source[LARGEST * LARGEST], texels[SIDE * SIDE];
  GLint level = -1, width, height, depth_bits;
  do {
    GL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, ++level, GL_TEXTURE_WIDTH, &width);
    GL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, level, GL_TEXTURE_HEIGHT, &height);
  } while (width > LARGEST || height > LARGEST);
  GL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, level, GL_TEXTURE_DEPTH_SIZE, &depth_bits);
  if (!width || !height || depth_bits) return 0;
  Transfer saved = begin_transfer();
  GL(glGetTexImage)(GL_TEXTURE_2D, level, GL_RGBA, GL_UNSIGNED_BYTE, source);
  for (int i = 0; i < SIDE * SIDE; i++) {
    Place from = (fault == WRONG_COORDINATES ? wrong_coordinates : swizzled)(i % SIDE, i / SIDE);
    texels[i] = source[from.y % SIDE * height / SIDE * width + from.x % SIDE * width / SIDE];
  }
  GL(glBindTexture)(GL_TEXTURE_2D, own);
  GL(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
  GL(glGenerateMipmap)(GL_TEXTURE_2D);
  end_transfer(saved);
  return 1;
}

GLuint bind_remapped(GLuint texture) {
  static struct { GLuint own, texture; unsigned seed; int fault, filled; } cache[CACHED];
  __typeof__(*cache) *slot = &cache[texture % CACHED];
  if (!slot->own) GL(glGenTextures)(1, &slot->own);
  if (slot->texture != texture || slot->seed != seed || slot->fault != fault) {
    slot->texture = texture, slot->seed = seed, slot->fault = fault;
    slot->filled = fill(slot->own);
  }
  GLuint name = slot->filled ? slot->own : texture;
  GL(glBindTexture)(GL_TEXTURE_2D, name);
  return name;
}
