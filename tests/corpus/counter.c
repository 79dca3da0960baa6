/* A tiny game without OpenGL. Its blue level is its own clock, in hundredths of a second. It
 * redraws only in the first half of each second, and some of its frames are slow to make. */
#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <poll.h>
#include <time.h>

enum { WIDTH = 320, HEIGHT = 180 };
static unsigned pixels[WIDTH * HEIGHT];

static long hundredths(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 100 + t.tv_nsec / 10000000;
}

int main(void) {
  Display *display = XOpenDisplay(NULL);
  Window window = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, WIDTH, HEIGHT, 0, 0, 0);
  XMapWindow(display, window);
  XImage *image = XCreateImage(display, DefaultVisual(display, 0), 24, ZPixmap, 0, (char *)pixels,
                               WIDTH, HEIGHT, 32, 0);
  long start = 0;
  for (int drawn = 0;; nanosleep(&(struct timespec){0, 10000000}, NULL)) {
    long now = drawn ? hundredths() - start : 0;
    if (now % 100 >= 50) continue;
    if (drawn % 4 == 3) poll(NULL, 0, 300);
    for (int i = 0; i < WIDTH * HEIGHT; i++) pixels[i] = now % 256;
    XPutImage(display, window, DefaultGC(display, 0), image, 0, 0, 0, 0, WIDTH, HEIGHT);
    XSync(display, False);
    if (!drawn++) start = hundredths() - 10;
  }
}
