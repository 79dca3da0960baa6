/* Draws from corrupt copies of a mesh's indices or positions. The game's buffers are left alone. */
#include "glfault.h"
#include <math.h>

enum { MAX_VERTICES = 1 << 22 };

void issue(Draw d) {
  if (!d.type && d.instances == 1) GL(glDrawArrays)(d.mode, d.base, d.count);
  else if (!d.type) GL(glDrawArraysInstanced)(d.mode, d.base, d.count, d.instances);
  else if (!d.base && d.instances == 1) GL(glDrawElements)(d.mode, d.count, d.type, d.indices);
  else GL(glDrawElementsInstancedBaseVertex)(d.mode, d.count, d.type, d.indices, d.instances, d.base);
}

static void *copy_of(GLint buffer, const void *start, size_t bytes) {
  void *copy = calloc(bytes, 1);
  if (!buffer) return memcpy(copy, start, bytes);
  GLint bound = get(GL_COPY_READ_BUFFER);
  GL(glBindBuffer)(GL_COPY_READ_BUFFER, buffer);
  GL(glGetBufferSubData)(GL_COPY_READ_BUFFER, (GLintptr)start, bytes, copy);
  GL(glBindBuffer)(GL_COPY_READ_BUFFER, bound);
  return copy;
}

/* The vertex that each index names. An index that restarts a strip repeats the one before it. */
static GLuint *vertices_of(Draw d) {
  GLuint *vertices = malloc(d.count * sizeof *vertices);
  int size = d.type == GL_UNSIGNED_INT ? 4 : d.type == GL_UNSIGNED_SHORT ? 2 : 1;
  char *raw = d.type ? copy_of(get(GL_ELEMENT_ARRAY_BUFFER_BINDING), d.indices, d.count * size) : NULL;
  for (int i = 0; i < d.count; i++) {
    GLuint index = raw ? 0 : i;
    if (raw) memcpy(&index, raw + i * size, size);
    int restarts = raw && size > 1 && index == ~0u >> (32 - 8 * size);
    vertices[i] = !restarts ? index + d.base : i ? vertices[i - 1] : d.base;
  }
  free(raw);
  return vertices;
}

static void bind_scratch(GLenum target) {
  static GLuint scratch;
  if (!scratch) GL(glGenBuffers)(1, &scratch);
  GL(glBindBuffer)(target, scratch);
}

/* Redirects some indices to another vertex of the same mesh: stretched triangles. */
void issue_with_bad_indices(Draw d) {
  GLuint *vertices = vertices_of(d);
  unsigned one_in = 5 + SETTING(20);
  for (int i = 0; i < d.count; i++)
    if (mix(i + d.count) % one_in == 0) vertices[i] = vertices[mix(~i) % d.count];
  GLint bound = get(GL_ELEMENT_ARRAY_BUFFER_BINDING);
  bind_scratch(GL_ELEMENT_ARRAY_BUFFER);
  GL(glBufferData)(GL_ELEMENT_ARRAY_BUFFER, d.count * sizeof *vertices, vertices, GL_STREAM_DRAW);
  issue((Draw){d.mode, d.count, GL_UNSIGNED_INT, NULL, 0, d.instances});
  GL(glBindBuffer)(GL_ELEMENT_ARRAY_BUFFER, bound);
  free(vertices);
}

/* Keyed by position, so that the triangles that share a corner all follow it: spikes. */
void explode(float *vertex, int size, float reach) {
  unsigned key = 0, bits;
  for (int i = 0; i < size; i++) memcpy(&bits, vertex + i, 4), key = mix(key + bits);
  if (key % (6 << SETTING(4))) return;
  int one_way = SETTING(3) == 0; /* a bad bone drags all its vertices the same way */
  reach *= .5f * (1 << SETTING(4));
  for (int i = 0; i < size; i++) vertex[i] += reach * (2 * fraction((one_way ? 0 : key) + i) - 1);
}

typedef struct { GLint attribute, size, type, stride, buffer; void *start; } Positions;
enum { FIXED_FUNCTION = -1 };

static GLint position_attribute(GLint program) {
  GLint count = 0, size;
  GLenum type;
  char name[64];
  if (program) GL(glGetProgramiv)(program, GL_ACTIVE_ATTRIBUTES, &count);
  for (int i = 0; i < count; i++) {
    GL(glGetActiveAttrib)(program, i, sizeof name, NULL, &size, &type, name);
    if (strcasestr(name, "pos") || strcasestr(name, "vertex")) return GL(glGetAttribLocation)(program, name);
  }
  return program ? 0 : FIXED_FUNCTION;
}

static Positions find_positions(void) {
  Positions p = {position_attribute(get(GL_CURRENT_PROGRAM))};
  GLint enabled = 0;
  if (p.attribute != FIXED_FUNCTION) {
    GL(glGetVertexAttribiv)(p.attribute, GL_VERTEX_ATTRIB_ARRAY_ENABLED, &enabled);
    GL(glGetVertexAttribiv)(p.attribute, GL_VERTEX_ATTRIB_ARRAY_SIZE, &p.size);
    GL(glGetVertexAttribiv)(p.attribute, GL_VERTEX_ATTRIB_ARRAY_TYPE, &p.type);
    GL(glGetVertexAttribiv)(p.attribute, GL_VERTEX_ATTRIB_ARRAY_STRIDE, &p.stride);
    GL(glGetVertexAttribiv)(p.attribute, GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING, &p.buffer);
    GL(glGetVertexAttribPointerv)(p.attribute, GL_VERTEX_ATTRIB_ARRAY_POINTER, &p.start);
  } else if ((enabled = GL(glIsEnabled)(GL_VERTEX_ARRAY))) {
    p.size = get(GL_VERTEX_ARRAY_SIZE), p.type = get(GL_VERTEX_ARRAY_TYPE);
    p.stride = get(GL_VERTEX_ARRAY_STRIDE), p.buffer = get(GL_VERTEX_ARRAY_BUFFER_BINDING);
    GL(glGetPointerv)(GL_VERTEX_ARRAY_POINTER, &p.start);
  }
  if (!enabled) p.type = 0;
  return p;
}

static void point_at(Positions p, const void *start) {
  if (p.attribute == FIXED_FUNCTION) GL(glVertexPointer)(p.size, GL_FLOAT, p.stride, start);
  else GL(glVertexAttribPointer)(p.attribute, p.size, GL_FLOAT, GL_FALSE, p.stride, start);
}

static void explode_all(char *data, size_t count, size_t stride, int size) {
  float extent = 0, *first = (float *)data;
  for (size_t v = 0; v < count; v++)
    for (int i = 0; i < size; i++) extent = fmaxf(extent, fabsf(((float *)(data + v * stride))[i] - first[i]));
  for (size_t v = 0; v < count; v++) explode((float *)(data + v * stride), size, extent);
}

void issue_exploded(Draw d) {
  Positions p = find_positions();
  if (p.type != GL_FLOAT) return issue(d);
  GLuint *vertices = vertices_of(d), low = ~0u, high = 0;
  for (int i = 0; i < d.count; i++) {
    if (vertices[i] < low) low = vertices[i];
    if (vertices[i] > high) high = vertices[i];
  }
  free(vertices);
  if (high >= MAX_VERTICES) return issue(d);
  size_t stride = p.stride ?: p.size * sizeof(float);
  size_t skipped = low * stride, bytes = (high - low) * stride + p.size * sizeof(float);
  char *data = copy_of(p.buffer, (char *)p.start + skipped, bytes);
  explode_all(data, high - low + 1, stride, p.size < 3 ? p.size : 3);
  GLint bound = get(GL_ARRAY_BUFFER_BINDING);
  bind_scratch(GL_ARRAY_BUFFER);
  GL(glBufferData)(GL_ARRAY_BUFFER, skipped + bytes + stride, NULL, GL_STREAM_DRAW);
  GL(glBufferSubData)(GL_ARRAY_BUFFER, skipped, bytes, data);
  point_at(p, NULL);
  issue(d);
  GL(glBindBuffer)(GL_ARRAY_BUFFER, p.buffer);
  point_at(p, p.start);
  GL(glBindBuffer)(GL_ARRAY_BUFFER, bound);
  free(data);
}
