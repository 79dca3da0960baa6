/* The game's clocks stand still between ticks, so that stepped frames show the same moment. */
#include "glfault.h"
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/select.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000LL
enum { MID_FRAME_READS = 200000 }; /* no profiler reads the clock so often: the game is waiting */
enum { SPIN_READS = 2000, SPIN_STEP_NS = 10000, FREE_SLEEPS = 3, SHORTEST_PACED_TICK_NS = 1000000 };

static _Atomic int64_t game_ns; /* the monotonic clock as the game sees it; 0 until stepping */
static int64_t epoch_ns;        /* what the real-time clock is ahead of it by */

/* A frame limiter spins or sleeps until its time comes, so the time has to come. */
static __thread int awaiting_frame, reads, sleeps;

/* A paced game has a machine on which work takes no time: only sleeps and the display's ticks do. */
static int paced;
static pthread_t presenter;
static int64_t tick_start_ns, tick_length_ns;

static int64_t to_ns(struct timespec t) { return t.tv_sec * NS_PER_S + t.tv_nsec; }
static struct timespec from_ns(int64_t ns) { return (struct timespec){ns / NS_PER_S, ns % NS_PER_S}; }

static int64_t real_ns(clockid_t clock) {
  struct timespec t;
  NEXT(clock_gettime)(clock, &t);
  return to_ns(t);
}

void start_frame_clock(int64_t tick_ns) {
  if (!game_ns) {
    epoch_ns = real_ns(CLOCK_REALTIME) - real_ns(CLOCK_MONOTONIC);
    tick_start_ns = game_ns = real_ns(CLOCK_MONOTONIC);
  }
  paced = control->paced && tick_ns >= SHORTEST_PACED_TICK_NS;
  if (!paced) game_ns += tick_ns;
  else if (game_ns < tick_start_ns + tick_ns) game_ns = tick_start_ns + tick_ns;
  tick_start_ns = game_ns, tick_length_ns = tick_ns, presenter = pthread_self();
  awaiting_frame = 1, reads = sleeps = 0;
}

/* Half a tick of grace, or a game that limits itself to our own rate would be shown at half of it. */
static void pass_time(int64_t length_ns) {
  game_ns += length_ns;
  while (paced && game_ns - tick_start_ns >= tick_length_ns * 3 / 2) {
    end_idle_frame(awaiting_frame);
    tick_start_ns += tick_length_ns, tick_length_ns = control->tick_ns;
    paced = tick_length_ns >= SHORTEST_PACED_TICK_NS;
  }
}

void note_drawing(void) { awaiting_frame = 0; }

int clock_gettime(clockid_t clock, struct timespec *t) {
  int is_wall = clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW;
  if (!game_ns || !is_wall) return NEXT(clock_gettime)(clock, t);
  if (awaiting_frame && ++reads > SPIN_READS) game_ns += SPIN_STEP_NS;
  else if (paced && pthread_equal(presenter, pthread_self()) && ++reads > MID_FRAME_READS) game_ns += SPIN_STEP_NS;
  *t = from_ns(game_ns + control->nudge_ns + (clock == CLOCK_REALTIME ? epoch_ns : 0));
  return 0;
}

int gettimeofday(struct timeval *t, void *zone) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  *t = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left) {
  if (paced && pthread_equal(presenter, pthread_self())) return pass_time(to_ns(*length)), 0;
  if (!awaiting_frame) return NEXT(nanosleep)(length, left);
  if (++sleeps > FREE_SLEEPS) game_ns += to_ns(*length);
  return 0;
}

int usleep(useconds_t length_us) {
  struct timespec length = from_ns(length_us * 1000LL);
  return nanosleep(&length, NULL);
}

/* A GLUT menu draws nothing until there is input, which comes only as its time passes. */
int select(int count, fd_set *in, fd_set *out, fd_set *failed, struct timeval *timeout) {
  if (!(paced && pthread_equal(presenter, pthread_self()) && in && timeout) || out || failed)
    return NEXT(select)(count, in, out, failed, timeout);
  int64_t left_ns = timeout->tv_sec * NS_PER_S + timeout->tv_usec * 1000LL;
  for (fd_set asked = *in;; *in = asked) {
    int ready = NEXT(select)(count, in, NULL, NULL, &(struct timeval){0});
    if (ready || left_ns <= 0 || !paced) return ready;
    int64_t step_ns = left_ns < tick_length_ns ? left_ns : tick_length_ns;
    left_ns -= step_ns;
    pass_time(step_ns);
  }
}

/* The kernel keeps real time. Left alone, a deadline would be past, and its thread would spin. */
static struct timespec real_deadline(const struct timespec *deadline) {
  if (!game_ns || deadline->tv_sec > INT32_MAX * 2LL) return *deadline;
  return from_ns(to_ns(*deadline) + real_ns(CLOCK_MONOTONIC) - game_ns - control->nudge_ns);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
  struct timespec real = real_deadline(deadline);
  return NEXT(sem_timedwait)(semaphore, &real);
}

int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *deadline) {
  struct timespec real = real_deadline(deadline);
  return NEXT(pthread_cond_timedwait)(cond, mutex, &real);
}

int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline) {
  struct timespec real = real_deadline(deadline);
  return NEXT(pthread_cond_clockwait)(cond, mutex, clock, &real);
}
