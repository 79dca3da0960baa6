/* The hooks: every draw call passes through here, and each swap may halt the game. */
#include "glfault.h"
#include <GL/glx.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

volatile Control *control;
int fault;
unsigned seed;

void *system_dlsym(void *library, const char *name) {
  static void *(*next)(void *, const char *);
  if (!next) next = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  return next(library, name);
}

void *driver(const char *name) {
  static void *(*lookup)(const char *);
  if (!lookup) lookup = system_dlsym(dlopen("libGL.so.1", RTLD_NOW), "glXGetProcAddressARB");
  return lookup(name);
}

static int stepping, compiling_list, inside_begin, uses_gl;
static unsigned window_width, window_height;
static struct { int draws, scene_draws, materials, post_done; GLint last_texture; } frame;
static int scene_draws_before; /* where the last frame's scene ended and its HUD began */

/* A texture that is drawn to holds a whole picture, not a material, and never suffers. */
static char is_target[1 << 16];

static struct { int active, suffers, hidden, depth_test; GLint texture; } now;

/* The first texture stands for "this material". Without one, the caller's `mesh` does. */
static int suffers(unsigned mesh) {
  if (is_target[now.texture & 0xffff] || (swaps_texture() && !now.texture)) return 0;
  if (control->seed < 0) return now.texture == -control->seed;
  /* The first things drawn are the backdrop, which would hide that nothing was cleared. */
  if (fault == MISSING_SKY) return frame.materials <= 1 + SETTING(7);
  if (fault == MISSING_CLEAR && frame.materials <= SETTING(7)) return 1;
  if (fault == Z_FIGHTING && !now.depth_test) return 0;
  int may_be_all = fault == BAD_INDICES || fault == NO_DEPTH_TEST || fault == SOLID_ALPHA ||
                   fault == BROKEN_LIGHTING || fault == INSIDE_OUT;
  unsigned one_in = may_be_all ? 1 + SETTING(2) : 2 + SETTING(4);
  if (SETTING(5) == 0) one_in *= 3; /* often a single object */
  return mix(now.texture ?: ~mesh) % one_in == 0;
}

static void clear_to_black(void) {
  GLfloat colour[4];
  GL(glGetFloatv)(GL_COLOR_CLEAR_VALUE, colour);
  GL(glClearColor)(0, 0, 0, 1), GL(glClear)(GL_COLOR_BUFFER_BIT);
  GL(glClearColor)(colour[0], colour[1], colour[2], colour[3]);
}

static void before_draw(unsigned mesh) {
  memset(&now, 0, sizeof now);
  if (!(now.active = stepping && !compiling_list)) return;
  note_drawing();
  if (fault == UNSEEN) {
    now.hidden = !get(GL_DRAW_FRAMEBUFFER_BINDING); /* what is drawn to a texture may be kept */
  } else {
    now.texture = texture_on(GL_TEXTURE0), now.depth_test = GL(glIsEnabled)(GL_DEPTH_TEST);
    frame.draws++, frame.materials += frame.draws == 1 || now.texture != frame.last_texture;
    frame.last_texture = now.texture;
    if (now.depth_test) frame.scene_draws = frame.draws;
    if (now.texture && !is_target[now.texture & 0xffff]) note_material(now.texture);
    if ((now.suffers = fault && suffers(mesh))) spoil_state(now.texture);
    if (fault == MISSING_SKY && frame.draws == 1) clear_to_black();
    now.hidden = now.suffers && (fault == MISSING_CLEAR || fault == MISSING_OBJECT || fault == MISSING_SKY);
  }
  if (now.hidden) GL(glEnable)(GL_RASTERIZER_DISCARD);
}

static void post_process(void) {
  if (frame.post_done++ || (fault != NAN_BLOCKS && fault != BLOWN_EXPOSURE)) return;
  spoil_picture(window_width, window_height);
}

static void after_draw(void) {
  if (!now.active) return;
  if (now.hidden) GL(glDisable)(GL_RASTERIZER_DISCARD);
  if (now.suffers) mend_state();
  /* Engines mostly post-process under the HUD. Otherwise it waits for the swap. */
  if (frame.draws == scene_draws_before && SETTING(4)) post_process();
  memset(&now, 0, sizeof now);
}

static void draw(Draw d) {
  before_draw(d.count);
  if (now.suffers && d.count > 0 && fault == BAD_INDICES) issue_with_bad_indices(d);
  else if (now.suffers && d.count > 0 && fault == EXPLODING_VERTICES) issue_exploded(d);
  else if (!now.hidden) issue(d);
  if (now.suffers && fault == Z_FIGHTING) begin_rival(now.texture), issue(d), end_rival();
  after_draw();
}

void glDrawArrays(GLenum mode, GLint first, GLsizei count) { draw((Draw){mode, count, 0, NULL, first, 1}); }
void glDrawArraysInstanced(GLenum mode, GLint first, GLsizei count, GLsizei instances) {
  draw((Draw){mode, count, 0, NULL, first, instances});
}
void glDrawElements(GLenum mode, GLsizei count, GLenum type, const void *at) {
  draw((Draw){mode, count, type, at, 0, 1});
}
void glDrawRangeElements(GLenum mode, GLuint low, GLuint high, GLsizei count, GLenum type, const void *at) {
  draw((Draw){mode, count, type, at, 0, 1});
}
void glDrawElementsBaseVertex(GLenum mode, GLsizei count, GLenum type, const void *at, GLint base) {
  draw((Draw){mode, count, type, at, base, 1});
}
void glDrawElementsInstanced(GLenum mode, GLsizei count, GLenum type, const void *at, GLsizei instances) {
  draw((Draw){mode, count, type, at, 0, instances});
}
void glDrawElementsInstancedBaseVertex(GLenum mode, GLsizei count, GLenum type, const void *at,
                                       GLsizei instances, GLint base) {
  draw((Draw){mode, count, type, at, base, instances});
}

void glNewList(GLuint list, GLenum mode) { compiling_list = 1, GL(glNewList)(list, mode); }
void glEndList(void) { GL(glEndList)(), compiling_list = 0; }
void glCallList(GLuint list) {
  if (inside_begin) return GL(glCallList)(list);
  before_draw(list), GL(glCallList)(list);
  if (now.suffers && fault == Z_FIGHTING) begin_rival(now.texture), GL(glCallList)(list), end_rival();
  after_draw();
}

static float last_vertex[3];
static int vertices_given;
void glBegin(GLenum mode) {
  before_draw(mode + 16 * (frame.draws / 8));
  inside_begin = 1, vertices_given = 0;
  GL(glBegin)(mode);
}
void glEnd(void) { GL(glEnd)(), inside_begin = 0, after_draw(); }

/* Here the size of the mesh is unknown, so the last edge gives the scale. */
static void vertex(float x, float y, float z, int size) {
  float v[3] = {x, y, z};
  if (now.suffers && fault == EXPLODING_VERTICES) {
    float edge = fabsf(x - last_vertex[0]) + fabsf(y - last_vertex[1]) + fabsf(z - last_vertex[2]);
    memcpy(last_vertex, v, sizeof v);
    if (vertices_given++) explode(v, size, 4 * edge);
  }
  GL(glVertex3fv)(v);
}
void glVertex2f(GLfloat x, GLfloat y) { vertex(x, y, 0, 2); }
void glVertex3f(GLfloat x, GLfloat y, GLfloat z) { vertex(x, y, z, 3); }
void glVertex3fv(const GLfloat *v) { vertex(v[0], v[1], v[2], 3); }

void glClear(GLbitfield buffers) {
  if (fault == UNSEEN && !compiling_list && !get(GL_DRAW_FRAMEBUFFER_BINDING)) return;
  GL(glClear)(fault == MISSING_CLEAR ? buffers & ~GL_COLOR_BUFFER_BIT : buffers);
}
void glFramebufferTexture2D(GLenum target, GLenum attachment, GLenum kind, GLuint texture, GLint level) {
  is_target[texture & 0xffff] = texture != 0;
  GL(glFramebufferTexture2D)(target, attachment, kind, texture, level);
}

static void attach(void) {
  if (control) return;
  control = mmap(0, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, open(getenv("GLFAULT"), O_RDWR), 0);
  if (control == MAP_FAILED) abort();
}

/* Some games add the time before their first picture to their first frame, so no two launches agree. */
__attribute__((constructor)) static void stop_clock_if_asked(void) {
  if (getenv("GLFAULT_INSTANT_LOADING")) attach(), start_frame_clock(0);
}

static void halt_if_asked(void) {
  if (control->frames < control->stop_at) return;
  control->pid = getpid();
  control->halted_at = control->frames;
  while (control->frames >= control->stop_at) poll(NULL, 0, 3);
}

void end_software_frame(void) {
  attach();
  if (uses_gl || !control->paced) return; /* Mesa puts its own pictures so */
  control->pictures++, control->frames++;
  halt_if_asked();
  start_frame_clock(control->tick_ns);
}

void end_idle_frame(int nothing_drawn) {
  control->frames++;
  halt_if_asked();
  if (nothing_drawn && uses_gl) fault = control->fault, seed = control->seed;
}

void glXSwapBuffers(Display *display, GLXDrawable drawable) {
  attach();
  uses_gl = 1;
  post_process();
  if (fault != UNSEEN) GL(glXSwapBuffers)(display, drawable), control->pictures++;
  control->frames++;
  if (!(stepping = control->stop_at != 0)) return;
  /* The picture must be on the screen before anyone is told to look. */
  if (control->frames >= control->stop_at) GL(glFinish)(), XSync(display, False);
  halt_if_asked();
  fault = control->fault, seed = control->seed;
  if (control->paced || fault == NAN_BLOCKS || fault == BLOWN_EXPOSURE) {
    GL(glXQueryDrawable)(display, drawable, GLX_WIDTH, &window_width);
    GL(glXQueryDrawable)(display, drawable, GLX_HEIGHT, &window_height);
  }
  scene_draws_before = frame.scene_draws;
  memset(&frame, 0, sizeof frame);
  start_frame_clock(control->tick_ns);
}

static void *ours(const char *name) {
#define OURS(f) if (!strcmp(name, #f) || !strcmp(name, #f "EXT") || !strcmp(name, #f "ARB")) return f;
  OURS(glDrawArrays) OURS(glDrawArraysInstanced) OURS(glDrawElements) OURS(glDrawRangeElements)
  OURS(glDrawElementsBaseVertex) OURS(glDrawElementsInstanced) OURS(glDrawElementsInstancedBaseVertex)
  OURS(glNewList) OURS(glEndList) OURS(glCallList) OURS(glBegin) OURS(glEnd)
  OURS(glVertex2f) OURS(glVertex3f) OURS(glVertex3fv) OURS(glClear) OURS(glFramebufferTexture2D)
  OURS(glXSwapBuffers) OURS(glXGetProcAddress)
  return software_hook(name);
}
void (*glXGetProcAddressARB(const GLubyte *name))(void) { return ours((char *)name) ?: driver((char *)name); }
void (*glXGetProcAddress(const GLubyte *name))(void) { return glXGetProcAddressARB(name); }
void *dlsym(void *library, const char *name) { return ours(name) ?: system_dlsym(library, name); }
