/* A game without OpenGL ends a frame by putting its picture on the window, and then syncing. */
#include "glfault.h"
#include <X11/Xlib.h>
#include <dlfcn.h>

enum { NARROWEST_PICTURE = 160 }; /* cursors and icons are put in the same way */

#define FROM(library, name) \
  ({ static __typeof__(name) *f; if (!f) f = system_dlsym(dlopen(library, RTLD_NOW), #name); f; })

static __thread int put;

int XPutImage(Display *display, Drawable to, GC gc, XImage *image, int x, int y, int to_x, int to_y,
              unsigned width, unsigned height) {
  put |= image->width >= NARROWEST_PICTURE;
  return FROM("libX11.so.6", XPutImage)(display, to, gc, image, x, y, to_x, to_y, width, height);
}

Bool XShmPutImage(Display *display, Drawable to, GC gc, XImage *image, int x, int y, int to_x, int to_y,
                  unsigned width, unsigned height, Bool tell) {
  put |= image->width >= NARROWEST_PICTURE;
  return FROM("libXext.so.6", XShmPutImage)(display, to, gc, image, x, y, to_x, to_y, width, height, tell);
}

int XSync(Display *display, Bool discard) {
  int result = FROM("libX11.so.6", XSync)(display, discard), was_put = put;
  put = 0;
  if (was_put) end_software_frame();
  return result;
}

void *software_hook(const char *name) {
  if (!strcmp(name, "XPutImage")) return XPutImage;
  if (!strcmp(name, "XShmPutImage")) return XShmPutImage;
  return strcmp(name, "XSync") ? NULL : XSync;
}
