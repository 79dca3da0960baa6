/* A small game for the OpenGL hook to watch. It obeys a line of input at a time, and answers each.
 *
 *     opengl_game glx|core|multisample|egl|es linked|dlsym|proc
 *
 * With the variable SRGB, the window encodes sRGB, and the game leaves that switched on.
 * It swaps with awkward state and an error waiting, and aborts if a swap has changed either. Built
 * with -DLINKED it links to the driver; otherwise it loads the driver as SDL does. */
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/gl.h>
#include <GL/glx.h>
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *kind, *lookup;
static void *library, *(*get_address)(const char *);
static int is_egl, is_srgb, version, frame;
static Display *display;
static EGLDisplay egl;

typedef struct {
  Window window;
  void *context, *surface;
  int width, height;
} View;

#define IS(text, wanted) (!strcmp(text, wanted))
#define GL(name) ((__typeof__(&name))get_address(#name))
#ifdef LINKED
#define API(name) name
#else
#define API(name) (IS(lookup, "proc") ? GL(name) : (__typeof__(&name))dlsym(library, #name))
#endif

static void make_current(View *view) {
  if (is_egl) assert(API(eglMakeCurrent)(egl, view->surface, view->surface, view->context));
  else assert(API(glXMakeCurrent)(display, view->window, view->context));
}

static XVisualInfo *open_glx(View *view) {
  int wanted[] = {GLX_DOUBLEBUFFER, 1, GLX_RED_SIZE, 8, GLX_SAMPLES, IS(kind, "multisample") * 4,
                  is_srgb ? GLX_FRAMEBUFFER_SRGB_CAPABLE_ARB : 0, 1, 0};
  int core[] = {GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 3, 0}, count;
  GLXFBConfig config = *API(glXChooseFBConfig)(display, 0, wanted, &count);
  PFNGLXCREATECONTEXTATTRIBSARBPROC create = get_address("glXCreateContextAttribsARB");
  view->context = create(display, config, NULL, True, IS(kind, "core") ? core : NULL);
  return API(glXGetVisualFromFBConfig)(display, config);
}

static XVisualInfo *open_egl(View *view, EGLConfig *config) {
  int wanted[] = {EGL_RED_SIZE, 8, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_NONE}, count, id;
  int es[] = {EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
  assert(API(eglInitialize)(egl = API(eglGetDisplay)(display), NULL, NULL));
  API(eglBindAPI)(IS(kind, "es") ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
  assert(API(eglChooseConfig)(egl, wanted, config, 1, &count) && count);
  view->context = API(eglCreateContext)(egl, *config, NULL, IS(kind, "es") ? es : NULL);
  API(eglGetConfigAttrib)(egl, *config, EGL_NATIVE_VISUAL_ID, &id);
  return XGetVisualInfo(display, VisualIDMask, &(XVisualInfo){.visualid = id}, &count);
}

static void set_awkward_state(void) {
  GLuint buffer, framebuffer, renderbuffer;
  const char *text = (const char *)GL(glGetString)(GL_VERSION);
  text += strcspn(text, "0123456789");
  version = (text[0] - '0') * 10 + text[2] - '0';
  if (version < 21) return;
  GL(glGenBuffers)(1, &buffer);
  GL(glBindBuffer)(GL_PIXEL_PACK_BUFFER, buffer);
  GL(glPixelStorei)(GL_PACK_ALIGNMENT, 8);
  GL(glPixelStorei)(GL_PACK_ROW_LENGTH, 7);
  GL(glPixelStorei)(GL_PACK_SKIP_ROWS, 2);
  GL(glPixelStorei)(GL_PACK_SKIP_PIXELS, 3);
  GL(glReadBuffer)(version >= 30 ? GL_NONE : GL_FRONT);
  if (!IS(kind, "es")) GL(glPixelStorei)(GL_PACK_INVERT_MESA, 1);
  if (IS(kind, "glx")) GL(glPixelTransferf)(GL_GREEN_SCALE, 0.5f);
  if (version >= 30) GL(glGenFramebuffers)(1, &framebuffer), assert(framebuffer == 1);
  if (version >= 30) GL(glGenRenderbuffers)(1, &renderbuffer);
  if (version >= 30) GL(glBindRenderbuffer)(GL_RENDERBUFFER, renderbuffer);
  if (is_srgb && !is_egl) GL(glEnable)(GL_FRAMEBUFFER_SRGB);
  assert(GL(glGetError)() == GL_NO_ERROR);
}

static View open_view(int width, int height) {
  View view = {.width = width, .height = height};
  EGLConfig config;
  XVisualInfo *visual = is_egl ? open_egl(&view, &config) : open_glx(&view);
  Window root = DefaultRootWindow(display);
  XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, 0)};
  view.window = XCreateWindow(display, root, 0, 0, width, height, 0, visual->depth, InputOutput,
                              visual->visual, CWColormap | CWBorderPixel, &attributes);
  XMapWindow(display, view.window);
  XSync(display, False);
  int srgb[] = {is_srgb ? EGL_GL_COLORSPACE : EGL_NONE, EGL_GL_COLORSPACE_SRGB, EGL_NONE};
  if (is_egl) view.surface = API(eglCreateWindowSurface)(egl, config, view.window, srgb);
  make_current(&view);
  set_awkward_state();
  return view;
}

static void destroy_context(View *view) {
  if (is_egl) API(eglDestroyContext)(egl, view->context);
  else API(glXDestroyContext)(display, view->context);
}

static void read_state(float state[16]) {
  static const GLenum names[] = {
      GL_PIXEL_PACK_BUFFER_BINDING, GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH,
      GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS, GL_READ_BUFFER, GL_SCISSOR_TEST};
  memset(state, 0, 16 * sizeof *state);
  if (version < 21) return;
  if (!IS(kind, "es")) GL(glGetFloatv)(GL_PACK_INVERT_MESA, state++);
  if (IS(kind, "glx")) GL(glGetFloatv)(GL_GREEN_SCALE, state++);
  if (version >= 30) {
    GL(glGetFloatv)(GL_READ_FRAMEBUFFER_BINDING, state++);
    GL(glGetFloatv)(GL_DRAW_FRAMEBUFFER_BINDING, state++);
    GL(glGetFloatv)(GL_RENDERBUFFER_BINDING, state++);
    *state++ = GL(glIsEnabled)(GL_RASTERIZER_DISCARD);
    if (!is_egl) *state++ = GL(glIsEnabled)(GL_FRAMEBUFFER_SRGB);
    if (!is_egl && version >= 41) *state++ = GL(glIsEnabledi)(GL_SCISSOR_TEST, 1);
    GL(glBindFramebuffer)(GL_FRAMEBUFFER, 0);
  }
  for (size_t at = 0; at < sizeof names / sizeof *names; at++) GL(glGetFloatv)(names[at], state++);
}

/* Frame n has the colour (n, 100, 50), with a white top left corner. */
static void draw(View *view) {
  float before[16], after[16];
  make_current(view);
  GL(glViewport)(0, 0, view->width, view->height);
  GL(glDisable)(GL_SCISSOR_TEST);
  if (version >= 30) GL(glDisable)(GL_RASTERIZER_DISCARD);
  GL(glClearColor)(++frame % 256 / 255.f, 100 / 255.f, 50 / 255.f, 1);
  GL(glClear)(GL_COLOR_BUFFER_BIT);
  GL(glEnable)(GL_SCISSOR_TEST);
  GL(glScissor)(0, view->height - 8, 8, 8);
  GL(glClearColor)(1, 1, 1, 1);
  GL(glClear)(GL_COLOR_BUFFER_BIT);
  if (version >= 30) GL(glEnable)(GL_RASTERIZER_DISCARD);
  if (!is_egl && version >= 41) GL(glDisablei)(GL_SCISSOR_TEST, 1);
  if (version >= 30) GL(glBindFramebuffer)(GL_FRAMEBUFFER, 1);
  read_state(before);
  if (version >= 30) GL(glBindFramebuffer)(GL_FRAMEBUFFER, 1);
  if (frame % 2) GL(glLineWidth)(-1);
  if (is_egl) API(eglSwapBuffers)(egl, view->surface);
  else API(glXSwapBuffers)(display, view->window);
  assert(GL(glGetError)() == (frame % 2 ? GL_INVALID_VALUE : GL_NO_ERROR));
  read_state(after);
  assert(!memcmp(before, after, sizeof before));
}

static int count_buffers(void) {
  int count = 0;
  for (GLuint name = 1; name < 64; name++) count += GL(glIsBuffer)(name);
  return count;
}

static void fork_and_exit(void) {
  int status;
  if (!fork()) exit(0);
  assert(wait(&status) > 0 && status == 0);
}

static void report(int severity) {
  void (*raise_incident)(const char *, int) = dlsym(RTLD_DEFAULT, "glitchwatch_opengl_report");
  void (*await_reports)(void) = dlsym(RTLD_DEFAULT, "glitchwatch_opengl_await_reports");
  raise_incident("Stuck", severity);
  if (!severity) await_reports();
}

static void load_driver(void) {
#ifdef LINKED
  get_address = is_egl ? (void *)eglGetProcAddress : (void *)glXGetProcAddress;
#else
  assert(!dlsym(RTLD_DEFAULT, "eglSwapBuffers") && !dlsym(RTLD_DEFAULT, "glXSwapBuffers"));
  library = dlopen(is_egl ? "libEGL.so.1" : "libGL.so.1", RTLD_NOW | RTLD_LOCAL);
  get_address = dlsym(library, is_egl ? "eglGetProcAddress" : "glXGetProcAddressARB");
  assert(get_address && !dlerror());
#endif
  /* Were RTLD_NEXT counted from the hook, this would find the C library's. */
  assert(dlsym(RTLD_NEXT, "dlsym") == (void *)dlsym);
}

int main(int argc, char **argv) {
  char line[80], verb[16];
  int first, second;
  assert(argc == 3 && (display = XOpenDisplay(NULL)));
  kind = argv[1], lookup = argv[2], is_egl = IS(kind, "egl") || IS(kind, "es");
  is_srgb = getenv("SRGB") != NULL;
  load_driver();
  View view = open_view(67, 45), tool = {0};
  while (fgets(line, sizeof line, stdin) && sscanf(line, "%15s %d %d", verb, &first, &second) > 0) {
    for (; IS(verb, "draw") && first--; usleep(second * 1000)) {
      if (tool.context) draw(&tool);
      draw(&view);
    }
    if (IS(verb, "resize")) view.width = first, view.height = second;
    if (IS(verb, "resize")) XResizeWindow(display, view.window, first, second);
    if (IS(verb, "destroy")) destroy_context(&view);
    if (IS(verb, "open")) view = open_view(first, second);
    if (IS(verb, "tool")) tool = open_view(first, second);
    if (IS(verb, "hide")) XUnmapWindow(display, view.window);
    if (IS(verb, "show")) XMapWindow(display, view.window);
    if (IS(verb, "report")) report(first);
    if (IS(verb, "fork")) fork_and_exit();
    if (IS(verb, "disconnect")) XCloseDisplay(display), display = NULL;
    if (display) XSync(display, False);
    printf("%d\n", IS(verb, "buffers") ? count_buffers() : frame % 256);
    fflush(stdout);
  }
  return 0;
}
