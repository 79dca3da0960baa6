/* Time, locks and threads, on Linux and on Windows. */
#define _GNU_SOURCE
#include "common.h"

#include <string.h>

#ifdef _WIN32
#include <process.h>

int64_t now_ns(void) {
  LARGE_INTEGER ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return (int64_t)((double)ticks.QuadPart / (double)rate.QuadPart * SECOND);
}

void sleep_ns(int64_t length_ns) { Sleep((DWORD)(length_ns / MS)); }
void take_lock(Lock *lock) { AcquireSRWLockExclusive(lock); }
static bool try_lock(Lock *lock) { return TryAcquireSRWLockExclusive(lock); }
void release_lock(Lock *lock) { ReleaseSRWLockExclusive(lock); }
void signal_condition(Condition *condition) { WakeAllConditionVariable(condition); }

void await_condition(Condition *condition, Lock *lock) {
  SleepConditionVariableSRW(condition, lock, INFINITE, 0);
}

static void thread_main(void *run) { ((void (*)(void))run)(); }

bool start_thread(void (*run)(void)) {
  return _beginthread(thread_main, 0, (void *)run) != (uintptr_t)-1;
}

const char *program_name(void) {
  static char name[3 * MAX_PATH];
  wchar_t path[4 * MAX_PATH] = L"";
  GetModuleFileNameW(NULL, path, sizeof path / sizeof *path - 1);
  const wchar_t *last = wcsrchr(path, L'\\');
  WideCharToMultiByte(CP_UTF8, 0, last ? last + 1 : path, -1, name, sizeof name - 1, NULL, NULL);
  return name;
}

#else
#include <errno.h>
#include <signal.h>
#include <time.h>

int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_ns(int64_t length_ns) { nanosleep(&(struct timespec){0, length_ns}, NULL); }
void take_lock(Lock *lock) { pthread_mutex_lock(lock); }
static bool try_lock(Lock *lock) { return !pthread_mutex_trylock(lock); }
void release_lock(Lock *lock) { pthread_mutex_unlock(lock); }
void signal_condition(Condition *condition) { pthread_cond_broadcast(condition); }
void await_condition(Condition *condition, Lock *lock) { pthread_cond_wait(condition, lock); }

static void *thread_main(void *run) {
  /* Under SCHED_BATCH, waking this thread does not give it the core of the game's. */
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
  ((void (*)(void))run)();
  return NULL;
}

bool start_thread(void (*run)(void)) {
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all); /* the game's signals belong on the game's threads */
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool has_started = !pthread_create(&thread, NULL, thread_main, (void *)run);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (has_started) pthread_detach(thread);
  return has_started;
}

const char *program_name(void) { return program_invocation_short_name; }
#endif

/* A crash handler may call exit from inside the hook, with the lock held. */
bool take_lock_at_exit(Lock *lock) {
  for (int tries = 0; !try_lock(lock); tries++) {
    if (tries == 20) return false;
    sleep_ns(10 * MS);
  }
  return true;
}
