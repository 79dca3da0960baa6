/* Gets between the game and its driver, however the game finds the driver's functions: by linking,
 * by dlsym, or by GetProcAddress.
 *
 * Every hooked function takes at most four integers or pointers and returns at most one, so under
 * Linux's calling conventions one signature serves them all. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#include "hook.h"

#define PARAMETERS void *a, void *b, void *c, void *d

typedef void *(*Function)(PARAMETERS);
typedef enum { SWAP, LOOK_UP, MAKE_CURRENT, DESTROY_CONTEXT, CLOSE_DISPLAY } Job;

#define HOOKED(X)                             \
  X(glXSwapBuffers, GLX, SWAP)                \
  X(glXGetProcAddress, GLX, LOOK_UP)          \
  X(glXGetProcAddressARB, GLX, LOOK_UP)       \
  X(glXMakeCurrent, GLX, MAKE_CURRENT)        \
  X(glXMakeContextCurrent, GLX, MAKE_CURRENT) \
  X(glXDestroyContext, GLX, DESTROY_CONTEXT)  \
  X(XCloseDisplay, GLX, CLOSE_DISPLAY)        \
  X(eglSwapBuffers, EGL, SWAP)                \
  X(eglSwapBuffersWithDamageKHR, EGL, SWAP)   \
  X(eglSwapBuffersWithDamageEXT, EGL, SWAP)   \
  X(eglGetProcAddress, EGL, LOOK_UP)          \
  X(eglMakeCurrent, EGL, MAKE_CURRENT)        \
  X(eglReleaseThread, EGL, MAKE_CURRENT)      \
  X(eglDestroyContext, EGL, DESTROY_CONTEXT)  \
  X(eglTerminate, EGL, CLOSE_DISPLAY)

#define AS_NUMBER(name, api, job) HOOK_##name,
enum { HOOKED(AS_NUMBER) HOOKS };

#define AS_ROW(name, api, job) {#name, api, job},
static const struct {
  const char *name;
  Api api;
  Job job;
} hooks[] = {HOOKED(AS_ROW)};

enum {
  GLX_WIDTH = 0x801d,
  GLX_HEIGHT = 0x801e,
  EGL_HEIGHT = 0x3056,
  EGL_WIDTH = 0x3057,
  EGL_DRAW = 0x3059,
  EGL_READ = 0x305a
};

/* ---- Finding the driver's functions --------------------------------------------------------- */

typedef void *(*Dlsym)(void *, const char *);

static Dlsym libc_dlsym(void) {
  static _Atomic(Dlsym) found;
  static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.0"};
  for (size_t at = 0; !found && at < sizeof versions / sizeof *versions; at++)
    found = (Dlsym)dlvsym(RTLD_NEXT, "dlsym", versions[at]);
  return found;
}

/* The volatile forbids a tail call, so that RTLD_NEXT means "after this library". */
void *system_dlsym(void *library, const char *name) {
  void *volatile found = libc_dlsym()(library, name);
  return found;
}

/* It is never closed, so that its functions stay valid when the game unloads it. */
static void *library_of(void *function) {
  Dl_info info;
  return dladdr(function, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* A plug-in that links to the driver binds to this library, where RTLD_NEXT cannot see it. */
static void *find_loaded(const char *name) {
  static const char *const files[] = {"libGL.so.1", "libGLX.so.0", "libEGL.so.1", "libX11.so.6"};
  void *found = system_dlsym(RTLD_NEXT, name);
  for (size_t at = 0; !found && at < sizeof files / sizeof *files; at++) {
    void *library = dlopen(files[at], RTLD_LAZY | RTLD_NOLOAD);
    if (library) found = system_dlsym(library, name), dlclose(library);
  }
  if (found) library_of(found);
  return found;
}

static void *find_next(int hook) {
  static _Atomic(void *) found[HOOKS];
  if (!found[hook]) found[hook] = find_loaded(hooks[hook].name);
  return found[hook];
}

/* A game may bring its own EGL, so helpers come from the library that it calls. */
static void *find_beside(void *function, const char *name) {
  void *library = library_of(function), *found = library ? system_dlsym(library, name) : NULL;
  return found ? found : find_loaded(name);
}

typedef struct {
  void *swap;
  void *(*context)(void);
  void *(*drawable)(int), *(*read_drawable)(int); /* GLX's take no argument, and ignore it */
  unsigned (*query)(void *display, void *drawable, int attribute, uint32_t *value);
  void *(*look_up)(const char *);
} Helpers;

static const Helpers *find_helpers(const Swap *swap) {
  static _Thread_local Helpers found;
  if (found.swap != swap->swap) {
    bool is_glx = swap->api == GLX;
#define FIND(glx, egl) find_beside(swap->swap, is_glx ? glx : egl)
    found = (Helpers){
        swap->swap,
        FIND("glXGetCurrentContext", "eglGetCurrentContext"),
        FIND("glXGetCurrentDrawable", "eglGetCurrentSurface"),
        FIND("glXGetCurrentReadDrawable", "eglGetCurrentSurface"),
        FIND("glXQueryDrawable", "eglQuerySurface"),
        FIND("glXGetProcAddressARB", "eglGetProcAddress"),
    };
  }
  bool is_whole = found.context && found.drawable && found.read_drawable && found.query;
  return is_whole && found.look_up ? &found : NULL;
}

bool find_surface(const Swap *swap, Surface *surface) {
  const Helpers *helpers = find_helpers(swap);
  if (!helpers) return false;
  *surface = (Surface){swap->api, swap->display, helpers->context(), swap->drawable, 0, 0};
  return surface->context && swap->drawable && helpers->drawable(EGL_DRAW) == swap->drawable &&
         helpers->read_drawable(EGL_READ) == swap->drawable;
}

bool measure_surface(const Swap *swap, Surface *surface) {
  const Helpers *helpers = find_helpers(swap);
  bool is_glx = swap->api == GLX;
  helpers->query(swap->display, swap->drawable, is_glx ? GLX_WIDTH : EGL_WIDTH, &surface->width);
  helpers->query(swap->display, swap->drawable, is_glx ? GLX_HEIGHT : EGL_HEIGHT, &surface->height);
  return surface->width && surface->height;
}

void *find_gl_function(const Swap *swap, const char *name) {
  void *found = find_helpers(swap)->look_up(name);
  return found ? found : system_dlsym(RTLD_DEFAULT, name); /* EGL 1.4 gives only extensions */
}

/* ---- What a hooked call does ---------------------------------------------------------------- */

static void *stand_in_for(const char *name, void *real);

/* A context that is destroyed while current lives on, and can swap, until it is released. */
static _Thread_local struct {
  Api api;
  void *display, *context;
} doomed;

static void note_destruction(Api api, void *real, void *display, void *context) {
  const char *name = api == GLX ? "glXGetCurrentContext" : "eglGetCurrentContext";
  void *(*find_current)(void) = find_beside(real, name);
  void *current = find_current ? find_current() : NULL;
  before_destroying(api, display, context, current);
  if (current && (context == current || (!context && api == EGL)))
    doomed.api = api, doomed.display = display, doomed.context = current;
}

static void *call(int hook, void *real, PARAMETERS) {
  /* An overlay, or an EGL built on GLX, may pass one swap through here twice. */
  static _Thread_local int swaps_under_way;
  Api api = hooks[hook].api;
  Job job = hooks[hook].job;
  if (!real) return NULL;
  if (job == SWAP && !swaps_under_way++) before_swap(&(Swap){api, real, a, b});
  if (job == DESTROY_CONTEXT && b) note_destruction(api, real, a, b);
  if (job == CLOSE_DISPLAY && api == EGL) note_destruction(api, real, a, NULL);
  if (job == CLOSE_DISPLAY && api == GLX) before_destroying(api, a, NULL, NULL);
  if (job == MAKE_CURRENT && doomed.context && doomed.api == api) {
    before_destroying(api, doomed.display, doomed.context, NULL);
    doomed.context = NULL;
  }
  void *result = ((Function)real)(a, b, c, d);
  if (job == SWAP) swaps_under_way--;
  return job == LOOK_UP ? stand_in_for(a, result) : result;
}

/* ---- For games that link to the driver ------------------------------------------------------ */

#define AS_EXPORT(name, api, job)                                  \
  static void *linked_##name(PARAMETERS) {                         \
    return call(HOOK_##name, find_next(HOOK_##name), a, b, c, d);  \
  }                                                                \
  EXPORT void *name(PARAMETERS) __attribute__((alias("linked_" #name)));
HOOKED(AS_EXPORT)

#define AS_LINKED(name, api, job) linked_##name,
static const Function linked[] = {HOOKED(AS_LINKED)};

/* ---- For games that look functions up ------------------------------------------------------- */

/* One name can stand for several functions: an overlay's, a bundled library's and the system's.
 * Each gets a stand-in of its own, since calling the wrong one would crash or loop. */
enum { NAMESAKES = 4 };
static _Atomic(void *) looked_up[HOOKS][NAMESAKES];

#define STAND_IN(name, n)                                             \
  static void *stand_in_##name##_##n(PARAMETERS) {                    \
    return call(HOOK_##name, looked_up[HOOK_##name][n], a, b, c, d);  \
  }
#define AS_STAND_INS(name, api, job) \
  STAND_IN(name, 0) STAND_IN(name, 1) STAND_IN(name, 2) STAND_IN(name, 3)
HOOKED(AS_STAND_INS)

#define AS_STAND_IN_ROW(name, api, job) \
  {stand_in_##name##_0, stand_in_##name##_1, stand_in_##name##_2, stand_in_##name##_3},
static const Function stand_ins[HOOKS][NAMESAKES] = {HOOKED(AS_STAND_IN_ROW)};

static int find_hook(const char *name) {
  if (!name || (name[0] != 'g' && name[0] != 'e' && name[0] != 'X')) return HOOKS;
  int hook = 0;
  while (hook < HOOKS && strcmp(name, hooks[hook].name)) hook++;
  return hook;
}

static void *stand_in_for(const char *name, void *real) {
  int hook = find_hook(name);
  if (hook == HOOKS || !real) return real;
  /* A game that probes for EGL must not find it here when it is not loaded. */
  if (real == (void *)linked[hook]) return find_next(hook) ? real : NULL;
  for (int n = 0; n < NAMESAKES; n++) {
    void *held = NULL;
    if (real == (void *)stand_ins[hook][n]) break;
    if (atomic_compare_exchange_strong(&looked_up[hook][n], &held, real)) library_of(real);
    if (looked_up[hook][n] == real) return (void *)stand_ins[hook][n];
  }
  return real;
}

static Dlsym next_dlsym(void) {
  static _Atomic(Dlsym) found; /* an overlay's, if there is one */
  if (!found) found = (Dlsym)system_dlsym(RTLD_NEXT, "dlsym");
  return found;
}

__attribute__((noinline)) static void *hooked_dlsym(void *library, const char *name) {
  void *found = stand_in_for(name, next_dlsym()(library, name));
  if (found) dlerror(); /* this library's own searches may have left one */
  return found;
}

#if !defined(__OPTIMIZE__)
#error "Build with -O2: dlsym needs its tail call."
#endif

/* RTLD_NEXT and RTLD_DEFAULT depend on who calls, which libc takes from the return address. Only
 * a tail call leaves that as it was. */
EXPORT void *dlsym(void *library, const char *name) {
  if (library != RTLD_NEXT && find_hook(name) != HOOKS) return hooked_dlsym(library, name);
  return next_dlsym()(library, name);
}
