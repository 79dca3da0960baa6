/* Gives a launch its random seed, so that a second launch can repeat it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

void srandom(unsigned ignored) {
  void (*next)(unsigned) = dlsym(dlopen("libc.so.6", RTLD_NOW), "srandom");
  next(atoi(getenv("TOUR_SEED")));
}

void srand(unsigned ignored) { srandom(ignored); }
