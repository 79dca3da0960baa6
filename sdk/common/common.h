/* What the hooks for unmodified games, OpenGL's and Vulkan's, have in common. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "../c/glitchwatch.h"

#define MS ((int64_t)1000000)
#define SECOND (1000 * MS)

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#define EXPORT __declspec(dllexport)
#define NEW_LOCK SRWLOCK_INIT
#define NEW_CONDITION CONDITION_VARIABLE_INIT
typedef SRWLOCK Lock;
typedef CONDITION_VARIABLE Condition;
#else
#include <pthread.h>
#define EXPORT __attribute__((visibility("default")))
#define NEW_LOCK PTHREAD_MUTEX_INITIALIZER
#define NEW_CONDITION PTHREAD_COND_INITIALIZER
typedef pthread_mutex_t Lock;
typedef pthread_cond_t Condition;
#endif

/* Each hook defines these. Windows needs none of them. */

void finish_at_exit(void);
void forget_after_fork(void);
void *system_dlsym(void *library, const char *name);

/* system.c */

int64_t now_ns(void);
void sleep_ns(int64_t length_ns);
void take_lock(Lock *lock);
bool take_lock_at_exit(Lock *lock); /* false if it stays taken */
void release_lock(Lock *lock);
void await_condition(Condition *condition, Lock *lock);
void signal_condition(Condition *condition);
bool start_thread(void (*run)(void));
const char *program_name(void);

/* stream.c: the process's one stream. Any thread may call these, and none calls the hook back. */

bool is_switched_off(void);
glitchwatch_client *stream_start(const char *gpu, const char *driver); /* NULL: send nothing */
void stream_report(const char *title, int severity);
void stream_await_reports(void);
void stream_close(bool may_restart); /* the hook must have let go of the client */

/* notes.c: tells whoever started the game. Each is said once. */

void note_drawn(void);
void note_sent(int frames);
void complain(const char *cause);
void notes_forget(void);

/* choice.c: which window is read. */

bool may_take_over(uint64_t pixels, uint64_t followed_pixels, int64_t followed_idle_ns);
void drop_frame(glitchwatch_client *client);

/* visibility.c */

#define IDLE_NS (60 * MS)  /* with no frame for this long, the game has paused */
#define WATCH_NS (40 * MS) /* between looks at a game that may have */
#define WHY_HIDDEN "its window is minimised or hidden"
#define WHY_CLOSED "it has closed its window"

bool is_window_hidden(uintptr_t window); /* an X window, or an HWND */
