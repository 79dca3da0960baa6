/* Makes a running OpenGL game misrender, the way an engine or driver bug does.
 * Preloaded by stepper.py, which steers it through the shared file that GLFAULT names. */
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Only the hooks may be seen by the game, whose own names could be the same as these. */
#pragma GCC visibility push(hidden)

/* In the order of EVERY_FAULT in manifest.py. UNSEEN draws nothing, to pass time cheaply. */
enum {
  UNSEEN = -1, NONE, MISSING_TEXTURE, TEXTURE_GARBAGE, BLACK_TEXTURE, BAD_INDICES, LOST_CHANNEL,
  WIREFRAME, EXPLODING_VERTICES, NAN_BLOCKS, MISSING_CLEAR, NO_DEPTH_TEST, WRONG_TEXTURE,
  BLOWN_EXPOSURE, MISSING_OBJECT, MISSING_SKY, FLAT_MATERIAL, WRONG_COORDINATES, SWIZZLED_TEXTURE,
  SOLID_ALPHA, BROKEN_LIGHTING, Z_FIGHTING, WRONG_BLEND, INSIDE_OUT, WRONG_TRANSFORM,
};

typedef struct {
  int64_t fault, seed; /* for the frames to come; with a seed of -N, texture N alone suffers */
  int64_t tick_ns;     /* game time that passes with each of them */
  int64_t stop_at;     /* if not 0: take over the game's clock, and halt after this many frames */
  int64_t nudge_ns;    /* added to that clock, for a game that will not draw until time passes */
  int64_t frames, halted_at;
  int64_t paced;       /* if not 0: a tick in which the game draws nothing is a frame too */
  int64_t pictures;    /* how many of the frames were put on the screen */
  int64_t pid;
} Control;
extern volatile Control *control;

extern int fault; /* latched at each swap, so that a frame is wholly one thing */
extern unsigned seed;

/* Any of GL's draw calls. A type of 0 means consecutive vertices, starting at base. */
typedef struct {
  GLenum mode;
  GLsizei count;
  GLenum type;
  const void *indices;
  GLint base;
  GLsizei instances;
} Draw;

void *system_dlsym(void *library, const char *name);
void *driver(const char *name);
#define GL(name) ({ static __typeof__(name) *f; if (!f) f = driver(#name); f; })
#define NEXT(name) ({ static __typeof__(name) *f; if (!f) f = system_dlsym(RTLD_NEXT, #name); f; })

static inline GLint get(GLenum name) {
  GLint values[4] = {0};
  GL(glGetIntegerv)(name, values);
  return values[0];
}

static inline unsigned mix(unsigned x) {
  x = (x + 1) * 2654435761u ^ seed;
  x = (x ^ x >> 16) * 2246822519u;
  x = (x ^ x >> 13) * 3266489917u;
  return x ^ x >> 16;
}

/* A setting of this fault: one of n values, fixed by the seed and by the line that asks. */
#define SETTING(n) (mix(0x5e771000u + __LINE__) % (n))
static inline float fraction(unsigned x) { return mix(x) / 4294967296.f; }

/* glfault.c */
void end_software_frame(void);
void end_idle_frame(int nothing_drawn);

/* software.c */
void *software_hook(const char *name);

/* clock.c */
void start_frame_clock(int64_t tick_ns);
void note_drawing(void);

/* textures.c */
typedef struct { GLint buffer[2], store[8]; } Transfer;
Transfer begin_transfer(void);
void end_transfer(Transfer saved);
void note_material(GLuint texture);
GLuint bind_stand_in(GLuint texture);

/* remap.c */
GLuint bind_remapped(GLuint texture);

/* state.c */
void spoil_state(GLuint texture);
void mend_state(void);
void begin_rival(GLuint texture);
void end_rival(void);
GLint texture_on(GLenum unit);
int swaps_texture(void);

/* vertices.c */
void issue(Draw draw);
void issue_with_bad_indices(Draw draw);
void issue_exploded(Draw draw);
void explode(float *vertex, int size, float reach);

/* blend.c */
void spoil_blending(void);
void mend_blending(void);

/* post.c */
void spoil_picture(int width, int height);

#pragma GCC visibility pop
