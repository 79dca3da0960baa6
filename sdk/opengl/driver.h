/* The part of OpenGL that the hook uses, written out so that it needs no OpenGL header. */
#pragma once

#include "hook.h"

enum {
  GL_FRONT = 0x0404,
  GL_BACK = 0x0405,
  GL_READ_BUFFER = 0x0c02,
  GL_SCISSOR_TEST = 0x0c11,
  GL_DOUBLEBUFFER = 0x0c32,
  GL_PACK_ROW_LENGTH = 0x0d02,
  GL_PACK_SKIP_ROWS = 0x0d03,
  GL_PACK_SKIP_PIXELS = 0x0d04,
  GL_PACK_ALIGNMENT = 0x0d05,
  GL_MAP_COLOR = 0x0d10,
  GL_RED_SCALE = 0x0d14,
  GL_RED_BIAS = 0x0d15,
  GL_GREEN_SCALE = 0x0d18,
  GL_GREEN_BIAS = 0x0d19,
  GL_BLUE_SCALE = 0x0d1a,
  GL_BLUE_BIAS = 0x0d1b,
  GL_UNSIGNED_BYTE = 0x1401,
  GL_FLOAT = 0x1406,
  GL_RGBA = 0x1908,
  GL_RENDERER = 0x1f01,
  GL_VERSION = 0x1f02,
  GL_EXTENSIONS = 0x1f03,
  GL_NEAREST = 0x2600,
  GL_LINEAR = 0x2601,
  GL_RGBA8 = 0x8058,
  GL_SAMPLE_BUFFERS = 0x80a8,
  GL_BGRA = 0x80e1,
  GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING = 0x8210,
  GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE = 0x8211,
  GL_NUM_EXTENSIONS = 0x821d,
  GL_CONTEXT_FLAGS = 0x821e,
  GL_PACK_INVERT_MESA = 0x8758,
  GL_READ_ONLY = 0x88b8,
  GL_STREAM_READ = 0x88e1,
  GL_PIXEL_PACK_BUFFER = 0x88eb,
  GL_PIXEL_PACK_BUFFER_BINDING = 0x88ed,
  GL_SRGB = 0x8c40,
  GL_SRGB8_ALPHA8 = 0x8c43,
  GL_RASTERIZER_DISCARD = 0x8c89,
  GL_FRAMEBUFFER_BINDING = 0x8ca6,
  GL_RENDERBUFFER_BINDING = 0x8ca7,
  GL_READ_FRAMEBUFFER = 0x8ca8,
  GL_DRAW_FRAMEBUFFER = 0x8ca9,
  GL_READ_FRAMEBUFFER_BINDING = 0x8caa,
  GL_FRAMEBUFFER_COMPLETE = 0x8cd5,
  GL_COLOR_ATTACHMENT0 = 0x8ce0,
  GL_FRAMEBUFFER = 0x8d40,
  GL_RENDERBUFFER = 0x8d41,
  GL_FRAMEBUFFER_SRGB = 0x8db9,
  GL_SYNC_GPU_COMMANDS_COMPLETE = 0x9117,
  GL_TIMEOUT_EXPIRED = 0x911b,
  GL_CONTEXT_PROFILE_MASK = 0x9126,
  GL_PACK_REVERSE_ROW_ORDER_ANGLE = 0x93a4,

  GL_CONTEXT_CORE_PROFILE_BIT = 1,
  GL_CONTEXT_FLAG_FORWARD_COMPATIBLE_BIT = 1,
  GL_MAP_READ_BIT = 0x1,
  GL_MAP_WRITE_BIT = 0x2,
  GL_MAP_PERSISTENT_BIT = 0x40,
  GL_MAP_COHERENT_BIT = 0x80,
  GL_CLIENT_STORAGE_BIT = 0x200,
  GL_COLOR_BUFFER_BIT = 0x4000
};

#define GL_FUNCTIONS(X)                                                   \
  X(const char *, GetString, unsigned)                                    \
  X(const char *, GetStringi, unsigned, unsigned)                         \
  X(void, GetIntegerv, unsigned, int *)                                   \
  X(void, GetFloatv, unsigned, float *)                                   \
  X(void, GetFramebufferAttachmentParameteriv, unsigned, unsigned, unsigned, int *) \
  X(void, PixelStorei, unsigned, int)                                     \
  X(void, PixelTransferf, unsigned, float)                                \
  X(void, BindFramebuffer, unsigned, unsigned)                            \
  X(void, GenFramebuffers, int, unsigned *)                               \
  X(void, DeleteFramebuffers, int, const unsigned *)                      \
  X(unsigned, CheckFramebufferStatus, unsigned)                           \
  X(void, FramebufferRenderbuffer, unsigned, unsigned, unsigned, unsigned) \
  X(void, BlitFramebuffer, int, int, int, int, int, int, int, int, unsigned, unsigned) \
  X(void, GenRenderbuffers, int, unsigned *)                              \
  X(void, DeleteRenderbuffers, int, const unsigned *)                     \
  X(void, BindRenderbuffer, unsigned, unsigned)                           \
  X(void, RenderbufferStorage, unsigned, unsigned, int, int)              \
  X(uint8_t, IsEnabled, unsigned)                                         \
  X(void, Enable, unsigned)                                               \
  X(void, Disable, unsigned)                                              \
  X(void, Enablei, unsigned, unsigned)                                    \
  X(void, Disablei, unsigned, unsigned)                                   \
  X(void, ReadBuffer, unsigned)                                           \
  X(void, ReadPixels, int, int, int, int, unsigned, unsigned, void *)     \
  X(void, GenBuffers, int, unsigned *)                                    \
  X(void, DeleteBuffers, int, const unsigned *)                           \
  X(void, BindBuffer, unsigned, unsigned)                                 \
  X(void, BufferData, unsigned, intptr_t, const void *, unsigned)         \
  X(void, BufferStorage, unsigned, intptr_t, const void *, unsigned)      \
  X(void *, MapBuffer, unsigned, unsigned)                                \
  X(void *, MapBufferRange, unsigned, intptr_t, intptr_t, unsigned)       \
  X(uint8_t, UnmapBuffer, unsigned)                                       \
  X(void *, FenceSync, unsigned, unsigned)                                \
  X(unsigned, ClientWaitSync, void *, unsigned, uint64_t)                 \
  X(void, DeleteSync, void *)

#define AS_FIELD(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
  GL_FUNCTIONS(AS_FIELD)
} Gl;

/* shrink.c. The window must be bound for reading, and the shrinker's context be current. */

typedef struct {
  const Gl *gl;
  int version; /* 21 for 2.1 */
  bool is_es;
  struct Target {
    unsigned framebuffer, renderbuffer, format;
    uint32_t width, height;
    bool is_complete;
  } small, resolved;
} Shrinker;

/* Leaves the smaller picture bound for reading. If it gives false, the window still is. */
bool shrink(Shrinker *shrinker, const Surface *from, const Surface *to);
void shrinker_delete_targets(Shrinker *shrinker);
