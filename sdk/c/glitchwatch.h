/* Sends a game's frames to the glitchwatch daemon. C99 or C++, Windows or POSIX. MIT licence.
 *
 * In one source file, before any other include:
 *
 *     #define GLITCHWATCH_IMPLEMENTATION
 *     #include "glitchwatch.h"
 *
 * Any thread may call any function. Only _close and _await_reports wait, and none touches a socket.
 * A NULL client is accepted everywhere and does nothing. Text is UTF-8, and is copied.
 */

#if defined(GLITCHWATCH_IMPLEMENTATION) && defined(__STRICT_ANSI__) && defined(__linux__) && \
    !defined(_POSIX_C_SOURCE) && !defined(_GNU_SOURCE)
#define _POSIX_C_SOURCE 200809L
#endif

#ifndef GLITCHWATCH_H
#define GLITCHWATCH_H

#include <stddef.h>
#include <stdint.h>

#define GLITCHWATCH_SDK_VERSION "0.1.0"

#ifndef GLITCHWATCH_API /* define it to export the functions from a library */
#define GLITCHWATCH_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct glitchwatch_client glitchwatch_client;

typedef enum glitchwatch_result {
  GLITCHWATCH_INVALID = -1, /* a wrong argument, whether or not a daemon is there */
  GLITCHWATCH_OK = 0,
  GLITCHWATCH_DROPPED = 1 /* the daemon is absent or behind, or memory ran out */
} glitchwatch_result;

typedef enum glitchwatch_format {
  GLITCHWATCH_RGB = 1, /* these four: a byte a channel, in memory order */
  GLITCHWATCH_BGR = 2,
  GLITCHWATCH_RGBA = 3,
  GLITCHWATCH_BGRA = 4,
  GLITCHWATCH_RGB10A2 = 5, /* 32 bits, red in the low 10 */
  GLITCHWATCH_BGR10A2 = 6, /* 32 bits, blue in the low 10 */
  GLITCHWATCH_RGBA16F = 7, /* four half floats, linear light, white at 1 */
  /* HDR, laid out as the three above. The daemon tone-maps these. */
  GLITCHWATCH_RGB10A2_PQ = 8, /* HDR10: the PQ curve, and BT.2020's primaries */
  GLITCHWATCH_BGR10A2_PQ = 9,
  GLITCHWATCH_RGBA16F_SCRGB = 10 /* linear light, 80 nits at 1 */
} glitchwatch_format;

typedef enum glitchwatch_state {
  GLITCHWATCH_PLAYING,
  GLITCHWATCH_LOADING,
  GLITCHWATCH_MENU,
  GLITCHWATCH_CUTSCENE,
  GLITCHWATCH_PAUSED
} glitchwatch_state;

typedef enum glitchwatch_status {
  GLITCHWATCH_LIVE,
  GLITCHWATCH_HIDDEN, /* minimised, so drawing nothing is no freeze */
  GLITCHWATCH_DOWN    /* read-back has failed */
} glitchwatch_status;

typedef enum glitchwatch_severity {
  GLITCHWATCH_LOW,
  GLITCHWATCH_MEDIUM,
  GLITCHWATCH_HIGH,
  GLITCHWATCH_CRITICAL
} glitchwatch_severity;

/* Start both structs from all zeros: later releases add fields at the end. */
typedef struct glitchwatch_options {
  /* NULL: the variable GLITCHWATCH_ADDRESS, or "tcp://127.0.0.1:5757". The host is an IP address
   * or localhost. */
  const char *address;
  const char *game;
  const char *build;
  const char *name; /* tells a game's streams apart */
  const char *gpu;
  const char *driver;
} glitchwatch_options;

typedef struct glitchwatch_frame {
  const void *pixels;
  uint32_t width;
  uint32_t height;
  uint32_t stride_bytes; /* from one row to the next; 0 if rows are not padded */
  glitchwatch_format format;
  int bottom_up;
} glitchwatch_frame;

/* NULL if the address is "off" or malformed, or the system has no room. It needs no daemon. */
GLITCHWATCH_API glitchwatch_client *glitchwatch_open(const glitchwatch_options *options);

/* Sends what is waiting and a goodbye, for 0.3 s at most. No other call may overlap or follow. */
GLITCHWATCH_API void glitchwatch_close(glitchwatch_client *client);

/* Copies one frame, timed now. */
GLITCHWATCH_API glitchwatch_result glitchwatch_send(glitchwatch_client *client,
                                                    const glitchwatch_frame *frame);

/* For a game that sends only some frames; ask once for each. It chooses 30 a second at most, or as
 * many as the variable GLITCHWATCH_FPS said when the client opened. */
GLITCHWATCH_API int glitchwatch_is_due(glitchwatch_client *client);

/* For a game that can shrink a frame on the GPU. If the frame is taller than 1080, or than the
 * variable GLITCHWATCH_MAX_HEIGHT said when the client opened, gives 1 and the size to read. */
GLITCHWATCH_API int glitchwatch_shrink_size(glitchwatch_client *client, uint32_t *width,
                                            uint32_t *height);

/* For asynchronous read-back: numbers and times a frame now, and keeps its context. Gives a
 * ticket, or 0 if the frame would be dropped and need not be read back. */
GLITCHWATCH_API uint64_t glitchwatch_reserve(glitchwatch_client *client);

/* Copies a ticket's frame; a NULL frame gives the ticket up. A ticket lapses when a later one is
 * sent, or 16 frames on. */
GLITCHWATCH_API glitchwatch_result glitchwatch_send_reserved(glitchwatch_client *client,
                                                             uint64_t ticket,
                                                             const glitchwatch_frame *frame);

/* Each sets one key of the context, for the frames from now on. NULL text removes the key. */
GLITCHWATCH_API glitchwatch_result glitchwatch_set_text(glitchwatch_client *client,
                                                        const char *key, const char *text);
GLITCHWATCH_API glitchwatch_result glitchwatch_set_number(glitchwatch_client *client,
                                                          const char *key, double number);
GLITCHWATCH_API glitchwatch_result glitchwatch_set_numbers(glitchwatch_client *client,
                                                           const char *key, const double *numbers,
                                                           size_t count);

/* Both reach the daemon at once, even if no frame follows. `detail` may be NULL. */
GLITCHWATCH_API glitchwatch_result glitchwatch_set_state(glitchwatch_client *client,
                                                         glitchwatch_state state);
GLITCHWATCH_API glitchwatch_result glitchwatch_set_status(glitchwatch_client *client,
                                                          glitchwatch_status status,
                                                          const char *detail);

/* Notes an event. `data_json` is a JSON object, or NULL. */
GLITCHWATCH_API glitchwatch_result glitchwatch_mark(glitchwatch_client *client, const char *name,
                                                    const char *data_json);

/* Raises an incident, with a clip of this moment. Reports with one title are one issue. It may be
 * called in a loop: repeats give GLITCHWATCH_DROPPED. */
GLITCHWATCH_API glitchwatch_result glitchwatch_report(glitchwatch_client *client, const char *title,
                                                      glitchwatch_severity severity);

/* Before an abort: waits until reports have been sent, for 0.3 s at most. */
GLITCHWATCH_API void glitchwatch_await_reports(glitchwatch_client *client);

/* Whether a daemon has welcomed the stream. */
GLITCHWATCH_API int glitchwatch_connected(glitchwatch_client *client);

/* How many frames have been dropped. */
GLITCHWATCH_API uint64_t glitchwatch_dropped(glitchwatch_client *client);

#ifdef __cplusplus
}
#endif
#endif /* GLITCHWATCH_H */

/* Nothing below is public: names that start with gwi_ or GWI_ may change in any release. */
#if defined(GLITCHWATCH_IMPLEMENTATION) && !defined(GWI_IMPLEMENTED)
#define GWI_IMPLEMENTED

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define GWI_MS ((int64_t)1000000)
#define GWI_HEARTBEAT_NS (250 * GWI_MS)
#define GWI_RECONNECT_NS (250 * GWI_MS)
#define GWI_HANDSHAKE_NS (5000 * GWI_MS)
#define GWI_GREET_AGAIN_NS (2000 * GWI_MS)
#define GWI_REPORT_PERIOD_NS (1000 * GWI_MS)
#define GWI_CLOSE_NS (280 * GWI_MS) /* with one slice, the promised 0.3 s */

enum {
  GWI_SLICE_MS = 20, /* the longest that the link waits on its socket without looking up */
  GWI_MAX_SIDE = 16384,
  GWI_MAX_FRAME_BYTES = 256 << 20,
  GWI_MAX_JSON_BYTES = 64 << 10,
  GWI_MAX_DETAIL_BYTES = 512,
  GWI_MAX_HELD_FRAMES = 4,       /* rides out a pause of the link; more would only add delay */
  GWI_MAX_HELD_BYTES = 32 << 20, /* the frame that crosses this line is still taken */
  GWI_MAX_NOTES = 256,           /* waiting markers and heartbeats */
  GWI_MAX_REPORTS = 32,          /* different ones of each severity, in one period */
  GWI_MAX_TITLE_BYTES = 2000,
  GWI_SEVERITIES = 4,
  GWI_TICKETS = 16,
  GWI_MIN_SHARED_BYTES = 256 << 10, /* the socket carries a smaller frame as cheaply */
  GWI_MAX_SLOT_BYTES = 64 << 20,
  GWI_MAX_SLOTS = sizeof(void *) > 4 ? 32 : 4, /* a 32-bit game is short of addresses */
  GWI_FIRST_SLOT_AT = 4096,
  GWI_PAGE_BYTES = 4096,
  GWI_SLOTS_AHEAD = 2, /* whose page faults the link takes for the game */
  GWI_DEFAULT_MAX_HEIGHT = 1080,
  GWI_NAME_SIZE = 32
};

/* The daemon's shared memory. It starts with a byte for each slot, which is 0 while that is free. */
typedef struct gwi_memory {
  char name[GWI_NAME_SIZE + 1];
  uint64_t process, file, slots, slot_bytes;
  uint8_t *start;
  size_t size, users;
  size_t touched_slots; /* the link's own */
} gwi_memory;

/* ---- The operating system ------------------------------------------------------------------- */

static void gwi_run_link(glitchwatch_client *client);

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#include <windows.h>
#include <process.h>
#ifdef _MSC_VER
#pragma comment(lib, "ws2_32.lib")
#endif

#define GWI_OS "Windows"
#define GWI_NO_SOCKET INVALID_SOCKET
#define GWI_SEND_FLAGS 0
typedef SOCKET gwi_socket;
typedef int gwi_io_size;
typedef struct gwi_thread {
  SRWLOCK lock;
  CONDITION_VARIABLE bell;
  HANDLE handle;
} gwi_thread;

static int64_t gwi_now_ns(void) {
  LARGE_INTEGER ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks.QuadPart / rate.QuadPart * (1000 * GWI_MS) +
         ticks.QuadPart % rate.QuadPart * (1000 * GWI_MS) / rate.QuadPart;
}

/* Empty if it is not set. MSVC warns of getenv, and many games make warnings errors. */
static void gwi_read_variable(const char *name, char *value, size_t size) {
  DWORD length = GetEnvironmentVariableA(name, value, (DWORD)size);
  if (!length || length >= size) snprintf(value, size, "%s", length ? "too long" : "");
}

static void gwi_nap(void) { Sleep(1); }
static uint64_t gwi_process_id(void) { return GetCurrentProcessId(); }
static void gwi_lock(gwi_thread *thread) { AcquireSRWLockExclusive(&thread->lock); }
static void gwi_unlock(gwi_thread *thread) { ReleaseSRWLockExclusive(&thread->lock); }
static void gwi_wake(gwi_thread *thread) { WakeConditionVariable(&thread->bell); }

static void gwi_sleep(gwi_thread *thread, int64_t most_ns) {
  SleepConditionVariableSRW(&thread->bell, &thread->lock, (DWORD)(most_ns / GWI_MS + 1), 0);
}

static unsigned __stdcall gwi_thread_main(void *client) {
  WSADATA unused;
  int started = WSAStartup(MAKEWORD(2, 2), &unused) == 0;
  SetThreadPriorityBoost(GetCurrentThread(), TRUE); /* none, so waking it never preempts the game */
  gwi_run_link((glitchwatch_client *)client);
  if (started) WSACleanup();
  return 0;
}

static int gwi_start(gwi_thread *thread, glitchwatch_client *client) {
  InitializeSRWLock(&thread->lock);
  InitializeConditionVariable(&thread->bell);
  thread->handle = (HANDLE)_beginthreadex(NULL, 0, gwi_thread_main, client, 0, NULL);
  return thread->handle != NULL;
}

static void gwi_join(gwi_thread *thread) {
  /* Bounded, since under the loader's lock a thread that has finished its work cannot exit. */
  WaitForSingleObject(thread->handle, 1000);
  CloseHandle(thread->handle);
}

static gwi_socket gwi_new_socket(int family) {
  u_long on = 1;
  gwi_socket made = WSASocketW(family, SOCK_STREAM, 0, NULL, 0,
                               WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
  if (made != GWI_NO_SOCKET) ioctlsocket(made, (long)FIONBIO, &on);
  return made;
}

static void gwi_close_socket(gwi_socket handle) { closesocket(handle); }
static int gwi_must_wait(void) { return WSAGetLastError() == WSAEWOULDBLOCK; }

/* Whether it is ready or has failed. Before Windows 10, WSAPoll misses a failed connect. */
static int gwi_poll(gwi_socket handle, int to_write) {
  struct timeval slice = {0, GWI_SLICE_MS * 1000};
  fd_set ready, failed;
  ready.fd_count = 1, ready.fd_array[0] = handle;
  failed.fd_count = 1, failed.fd_array[0] = handle;
  return select(0, to_write ? NULL : &ready, to_write ? &ready : NULL, &failed, &slice) != 0;
}

#define GWI_MEMORY_FEATURE "\"file_mapping\""

/* Gives NULL, or why it cannot. */
static const char *gwi_map(gwi_memory *memory) {
  char name[64];
  HANDLE mapping;
  MEMORY_BASIC_INFORMATION pages;
  snprintf(name, sizeof name, "Local\\glitchwatch-%s", memory->name);
  if ((mapping = OpenFileMappingA(FILE_MAP_WRITE, FALSE, name)) == NULL)
    return GetLastError() == ERROR_ACCESS_DENIED ? "access is denied" : "it is not found";
  memory->start = (uint8_t *)MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, memory->size);
  CloseHandle(mapping);
  if (!memory->start) return "it cannot be mapped";
  if (VirtualQuery(memory->start, &pages, sizeof pages) && pages.State == MEM_COMMIT &&
      pages.RegionSize >= memory->size)
    return NULL;
  UnmapViewOfFile(memory->start);
  return "its size is not as offered";
}

static void gwi_unmap(gwi_memory *memory) { UnmapViewOfFile(memory->start); }
static void gwi_memory_barrier(void) { MemoryBarrier(); }

#else
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__APPLE__)
#define GWI_OS "macOS"
#elif defined(__linux__)
#define GWI_OS "Linux"
#else
#define GWI_OS "Unix"
#endif
#define GWI_NO_SOCKET (-1)
#ifdef MSG_NOSIGNAL
#define GWI_SEND_FLAGS MSG_NOSIGNAL
#else
#define GWI_SEND_FLAGS 0 /* SO_NOSIGPIPE does the job */
#endif
typedef int gwi_socket;
typedef size_t gwi_io_size;
typedef struct gwi_thread {
  pthread_mutex_t lock;
  pthread_cond_t bell;
  pthread_t handle;
} gwi_thread;

static int64_t gwi_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * (1000 * GWI_MS) + now.tv_nsec;
}

static void gwi_read_variable(const char *name, char *value, size_t size) {
  const char *found = getenv(name);
  snprintf(value, size, "%s", found ? found : "");
}

static void gwi_nap(void) { poll(NULL, 0, 1); }
static uint64_t gwi_process_id(void) { return (uint64_t)getpid(); }
static void gwi_lock(gwi_thread *thread) { pthread_mutex_lock(&thread->lock); }
static void gwi_unlock(gwi_thread *thread) { pthread_mutex_unlock(&thread->lock); }
static void gwi_wake(gwi_thread *thread) { pthread_cond_signal(&thread->bell); }

static struct timespec gwi_timespec(int64_t time_ns) {
  struct timespec split;
  split.tv_sec = (time_t)(time_ns / (1000 * GWI_MS));
  split.tv_nsec = (long)(time_ns % (1000 * GWI_MS));
  return split;
}

static void gwi_sleep(gwi_thread *thread, int64_t most_ns) {
#ifdef __APPLE__
  struct timespec length = gwi_timespec(most_ns);
  pthread_cond_timedwait_relative_np(&thread->bell, &thread->lock, &length);
#else
  struct timespec end = gwi_timespec(gwi_now_ns() + most_ns);
  pthread_cond_timedwait(&thread->bell, &thread->lock, &end);
#endif
}

static void *gwi_thread_main(void *client) {
#ifdef __linux__
  /* Under SCHED_BATCH, waking the link does not give it the core of the thread that woke it. */
  const int batch_policy = 3;
  struct sched_param plain;
  memset(&plain, 0, sizeof plain);
  pthread_setschedparam(pthread_self(), batch_policy, &plain);
#endif
  gwi_run_link((glitchwatch_client *)client);
  return NULL;
}

static int gwi_start(gwi_thread *thread, glitchwatch_client *client) {
  pthread_condattr_t clock;
  sigset_t all, before;
  int error;
  pthread_mutex_init(&thread->lock, NULL);
  pthread_condattr_init(&clock);
#ifndef __APPLE__
  pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
#endif
  pthread_cond_init(&thread->bell, &clock);
  pthread_condattr_destroy(&clock);
  sigfillset(&all); /* the game's signals belong on the game's threads */
  pthread_sigmask(SIG_SETMASK, &all, &before);
  error = pthread_create(&thread->handle, NULL, gwi_thread_main, client);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return !error;
}

static void gwi_join(gwi_thread *thread) {
  pthread_join(thread->handle, NULL);
  pthread_cond_destroy(&thread->bell);
  pthread_mutex_destroy(&thread->lock);
}

static gwi_socket gwi_new_socket(int family) {
  gwi_socket made = socket(family, SOCK_STREAM, 0);
  if (made == GWI_NO_SOCKET) return made;
  fcntl(made, F_SETFD, FD_CLOEXEC);
  fcntl(made, F_SETFL, O_NONBLOCK);
#ifdef SO_NOSIGPIPE
  {
    int on = 1;
    setsockopt(made, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
  }
#endif
  return made;
}

static void gwi_close_socket(gwi_socket handle) { close(handle); }
static int gwi_must_wait(void) { return errno == EAGAIN || errno == EINPROGRESS || errno == EINTR; }

/* Whether it is ready or has failed. */
static int gwi_poll(gwi_socket handle, int to_write) {
  struct pollfd wanted = {handle, (short)(to_write ? POLLOUT : POLLIN), 0};
  return poll(&wanted, 1, GWI_SLICE_MS) > 0;
}

#ifdef __linux__
#define GWI_MEMORY_FEATURE "\"memfd\""

static const char *gwi_map_file(gwi_memory *memory, int file) {
  const int get_seals = 1034, cannot_shrink = 2; /* their names need _GNU_SOURCE */
  const int seals = fcntl(file, get_seals);
  struct stat found;
  void *start;
  if (seals < 0 || !(seals & cannot_shrink) || fstat(file, &found) ||
      (uint64_t)found.st_size < memory->size)
    return "its size is not sealed as offered";
  if (found.st_uid != geteuid()) return "it is another user's";
  start = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (start == MAP_FAILED) return "it cannot be mapped";
  memory->start = (uint8_t *)start;
  return NULL;
}

/* Gives NULL, or why it cannot. In another container, the offer's numbers may name anything. */
static const char *gwi_map(gwi_memory *memory) {
  char path[64], wanted[64], found[64] = "";
  const char *failure;
  int file;
  snprintf(path, sizeof path, "/proc/%lu/fd/%lu", (unsigned long)memory->process,
           (unsigned long)memory->file);
  snprintf(wanted, sizeof wanted, "/memfd:glitchwatch-%s", memory->name);
  if (readlink(path, found, sizeof found - 1) < 0)
    return errno == EACCES ? "access is denied" : "it is not found";
  if (strncmp(found, wanted, strlen(wanted))) return "another file is in its place";
  if ((file = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)) < 0) return "access is denied";
  failure = gwi_map_file(memory, file);
  close(file);
  return failure;
}
#else
#define GWI_MEMORY_FEATURE "\"none for this system\""
static const char *gwi_map(gwi_memory *memory) { return (void)memory, "this system has none"; }
#endif

static void gwi_unmap(gwi_memory *memory) { munmap(memory->start, memory->size); }
static void gwi_memory_barrier(void) { __sync_synchronize(); }
#endif

/* ---- JSON ----------------------------------------------------------------------------------- */

typedef struct gwi_text {
  char *data;
  size_t size, capacity;
  glitchwatch_result result; /* the first failure sticks, so that only the end is checked */
} gwi_text;

#define GWI_NO_TEXT {NULL, 0, 0, GLITCHWATCH_OK}

static void gwi_add_bytes(gwi_text *text, const char *bytes, size_t count) {
  if (text->result != GLITCHWATCH_OK || !count) return;
  if (count > GWI_MAX_JSON_BYTES - text->size) {
    text->result = GLITCHWATCH_INVALID;
    return;
  }
  if (text->size + count > text->capacity) {
    size_t capacity = 2 * (text->size + count) + 64;
    char *larger = (char *)realloc(text->data, capacity);
    if (!larger) {
      text->result = GLITCHWATCH_DROPPED;
      return;
    }
    text->data = larger, text->capacity = capacity;
  }
  memcpy(text->data + text->size, bytes, count);
  text->size += count;
}

static void gwi_add(gwi_text *text, const char *json) { gwi_add_bytes(text, json, strlen(json)); }

/* Bytes that are not UTF-8 pass, since the daemon repairs them. */
static void gwi_add_string(gwi_text *text, const char *string) {
  gwi_add(text, "\"");
  for (; string && *string; string++) {
    unsigned code = (unsigned char)*string;
    char escape[8];
    if (code < 0x20 || code == '"' || code == '\\') {
      snprintf(escape, sizeof escape, "\\u%04x", code);
      gwi_add(text, escape);
    } else {
      gwi_add_bytes(text, string, 1);
    }
  }
  gwi_add(text, "\"");
}

static void gwi_add_number(gwi_text *text, double number) {
  char digits[48];
  const char *at = digits;
  uint64_t bits; /* isfinite is always true under -ffast-math, which games like */
  memcpy(&bits, &number, sizeof bits);
  if ((bits >> 52 & 0x7ff) == 0x7ff) {
    gwi_add(text, "null");
    return;
  }
  /* 15 digits read better, but would round large whole numbers, and the largest to infinity. */
  snprintf(digits, sizeof digits, "%.*g", number > -1e15 && number < 1e15 ? 15 : 17, number);
  while (*at) {
    size_t plain = strspn(at, "0123456789+-e");
    gwi_add_bytes(text, at, plain);
    at += plain;
    if (*at) gwi_add(text, "."); /* the locale's may be a comma, or several bytes */
    at += strcspn(at, "0123456789");
  }
}

static void gwi_add_field(gwi_text *text, const char *start, const char *string) {
  if (!string) return;
  gwi_add(text, start);
  gwi_add_string(text, string);
}

/* Enough for a reply: inside a JSON string, the quotes that this looks for would be escaped. */
static const char *gwi_find_value(const char *json, const char *quoted_key) {
  const char *at = strstr(json, quoted_key);
  if (!at) return "";
  at += strlen(quoted_key);
  return at + strspn(at, ": \t\r\n");
}

static int gwi_has_code(const char *json, const char *quoted_code) {
  return strncmp(gwi_find_value(json, "\"code\""), quoted_code, strlen(quoted_code)) == 0;
}

static uint64_t gwi_find_count(const char *json, const char *quoted_key) {
  return strtoul(gwi_find_value(json, quoted_key), NULL, 10);
}

/* ---- Shared memory -------------------------------------------------------------------------- */

/* Gives NULL, or why it cannot. */
static const char *gwi_open_memory(gwi_memory *memory, const char *offer) {
  const char *name = gwi_find_value(offer, "\"name\"");
  memory->process = gwi_find_count(offer, "\"process\"");
  memory->file = gwi_find_count(offer, "\"file\"");
  memory->slots = gwi_find_count(offer, "\"slots\"");
  memory->slot_bytes = gwi_find_count(offer, "\"slot_bytes\"");
  if (*name != '"' || strspn(name + 1, "0123456789abcdef") != GWI_NAME_SIZE || !memory->slots ||
      memory->slots > GWI_MAX_SLOTS || !memory->slot_bytes ||
      memory->slot_bytes > GWI_MAX_SLOT_BYTES)
    return "the offer is malformed";
  memcpy(memory->name, name + 1, GWI_NAME_SIZE);
  memory->size = (size_t)(GWI_FIRST_SLOT_AT + memory->slots * memory->slot_bytes);
  memory->users = 1;
  return gwi_map(memory);
}

static void gwi_close_memory(gwi_memory *memory) {
  gwi_unmap(memory);
  free(memory);
}

static volatile uint8_t *gwi_taken(const gwi_memory *memory) { return memory->start; }

/* `slots` if none is free. The lowest, since a slot that has never been written takes no memory. */
static size_t gwi_free_slot(const gwi_memory *memory) {
  size_t slot = 0;
  while (slot < memory->slots && gwi_taken(memory)[slot]) slot++;
  return slot;
}

static size_t gwi_count_free_slots(const gwi_memory *memory) {
  size_t count = 0;
  for (size_t slot = 0; slot < memory->slots; slot++) count += !gwi_taken(memory)[slot];
  return count;
}

/* A slot's first page faults cost ten copies. This only reads, and ignores what it reads, since the
 * game may have come to the slot meanwhile. */
#if defined(__SANITIZE_THREAD__) || defined(__clang__)
__attribute__((no_sanitize("thread")))
#endif
static void gwi_touch_ahead(gwi_memory *memory, size_t slots_in_use, size_t frame_bytes) {
  size_t *slot = &memory->touched_slots;
  for (; *slot < slots_in_use + GWI_SLOTS_AHEAD && *slot < memory->slots; ++*slot) {
    const volatile uint8_t *start = memory->start + GWI_FIRST_SLOT_AT + *slot * memory->slot_bytes;
    for (size_t at = 0; at < frame_bytes && at < memory->slot_bytes; at += GWI_PAGE_BYTES) {
      const uint8_t ignored = start[at];
      (void)ignored;
    }
  }
}

/* ---- Copying pixels ------------------------------------------------------------------------- */

/* A frame is larger than the caches, so its copy waits on memory. It is faster with fewer bytes to
 * write (no alpha) and with more loads in flight (prefetching, in several bands at once). */
#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))
#include <tmmintrin.h>
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif
#if defined(__GNUC__) || defined(__clang__)
#define GWI_SSSE3 __attribute__((target("ssse3")))
#else
#define GWI_SSSE3
#endif

enum { GWI_BANDS = 4, GWI_AHEAD_BYTES = 512 };

static unsigned gwi_cpuid_ecx(unsigned leaf) {
#ifdef _MSC_VER
  int registers[4];
  __cpuid(registers, (int)leaf);
#else
  unsigned registers[4] = {0, 0, 0, 0};
  __get_cpuid(leaf, &registers[0], &registers[1], &registers[2], &registers[3]);
#endif
  return (unsigned)registers[2];
}

static int gwi_has_vectors(void) { return gwi_cpuid_ecx(1) >> 9 & 1; }

/* The copy below took 0.6 of memcpy's time on a Xeon, and 1.3 to 1.8 on an EPYC. */
static int gwi_has_faster_memcpy(void) { return gwi_cpuid_ecx(0) == 0x444d4163; /* "cAMD" */ }

#define GWI_LOAD(at) _mm_loadu_si128((const __m128i *)(const void *)(at))
#define GWI_STORE(at, value) _mm_storeu_si128((__m128i *)(void *)(at), value)
#define GWI_PREFETCH(at) \
  _mm_prefetch((const char *)((uintptr_t)(at) + GWI_AHEAD_BYTES), _MM_HINT_T0)

/* Reads 64 bytes, and writes 64 or 48. */
GWI_SSSE3 static inline void gwi_copy_block(uint8_t *to, const uint8_t *from, int drop_alpha) {
  const __m128i colours = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1);
  __m128i a = GWI_LOAD(from), b = GWI_LOAD(from + 16);
  __m128i c = GWI_LOAD(from + 32), d = GWI_LOAD(from + 48);
  GWI_PREFETCH(from);
  GWI_PREFETCH(to);
  if (drop_alpha) {
    a = _mm_shuffle_epi8(a, colours), b = _mm_shuffle_epi8(b, colours);
    c = _mm_shuffle_epi8(c, colours), d = _mm_shuffle_epi8(d, colours);
    a = _mm_or_si128(a, _mm_slli_si128(b, 12));
    b = _mm_or_si128(_mm_srli_si128(b, 4), _mm_slli_si128(c, 8));
    c = _mm_or_si128(_mm_srli_si128(c, 8), _mm_slli_si128(d, 4));
  } else {
    GWI_STORE(to + 48, d);
  }
  GWI_STORE(to, a);
  GWI_STORE(to + 16, b);
  GWI_STORE(to + 32, c);
}

/* Rows are 64 bytes or more. The last block of a row, and the last band, overlap the one before. */
GWI_SSSE3 static void gwi_copy_bands(uint8_t *to, const uint8_t *from, size_t stride, size_t row,
                                     size_t height, int drop_alpha) {
  size_t band_rows = (height + GWI_BANDS - 1) / GWI_BANDS;
  size_t packed = drop_alpha ? row / 4 * 3 : row;
  for (size_t y = 0; y < band_rows; y++) {
    const uint8_t *sources[GWI_BANDS];
    uint8_t *targets[GWI_BANDS];
    for (size_t band = 0; band < GWI_BANDS; band++) {
      size_t line = y + band * band_rows < height ? y + band * band_rows : height - 1;
      sources[band] = from + line * stride, targets[band] = to + line * packed;
    }
    for (size_t x = 0; x < row; x += 64) {
      size_t in = x + 64 <= row ? x : row - 64, out = drop_alpha ? in / 4 * 3 : in;
      for (size_t band = 0; band < GWI_BANDS; band++)
        gwi_copy_block(targets[band] + out, sources[band] + in, drop_alpha);
    }
  }
}
#else
static int gwi_has_vectors(void) { return 0; }
static int gwi_has_faster_memcpy(void) { return 1; }
#endif

/* A slot has left the caches since its last use, and glibc's memcpy reads it back before writing.
 * Stores that bypass the caches do not, and evict nothing of the game's. This is not for Windows,
 * where GCC misaligns the stack for AVX. */
#if defined(__x86_64__) && defined(__linux__)
#include <immintrin.h>

static int gwi_can_stream(void) {
  const unsigned avx_and_xgetbv = 3u << 27, wide_registers = 6;
  unsigned saved, unused;
  if ((gwi_cpuid_ecx(1) & avx_and_xgetbv) != avx_and_xgetbv) return 0;
  __asm__("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  return (saved & wide_registers) == wide_registers;
}

__attribute__((target("avx"))) static void gwi_stream(uint8_t *to, const uint8_t *from,
                                                      size_t size) {
  size_t at = 0;
  for (; (uintptr_t)to % 32 == 0 && at + 64 <= size; at += 64) {
    const __m256i a = _mm256_loadu_si256((const __m256i *)(const void *)(from + at));
    const __m256i b = _mm256_loadu_si256((const __m256i *)(const void *)(from + at + 32));
    _mm256_stream_si256((__m256i *)(void *)(to + at), a);
    _mm256_stream_si256((__m256i *)(void *)(to + at + 32), b);
  }
  _mm_sfence(); /* no lock is sure to order such stores */
  memcpy(to + at, from + at, size - at);
}
#else
static int gwi_can_stream(void) { return 0; }
static void gwi_stream(uint8_t *to, const uint8_t *from, size_t size) { memcpy(to, from, size); }
#endif

typedef enum gwi_copier { GWI_BY_MEMCPY, GWI_BY_BANDS, GWI_BY_STREAMING } gwi_copier;

/* The format with the same layout, which every daemon accepts. */
static glitchwatch_format gwi_without_hdr(glitchwatch_format format) {
  if (format == GLITCHWATCH_RGB10A2_PQ) return GLITCHWATCH_RGB10A2;
  if (format == GLITCHWATCH_BGR10A2_PQ) return GLITCHWATCH_BGR10A2;
  return format == GLITCHWATCH_RGBA16F_SCRGB ? GLITCHWATCH_RGBA16F : format;
}

static size_t gwi_row_bytes(const glitchwatch_frame *frame) {
  if (gwi_without_hdr(frame->format) == GLITCHWATCH_RGBA16F) return (size_t)frame->width * 8;
  return (size_t)frame->width * (frame->format <= GLITCHWATCH_BGR ? 3 : 4);
}

static int gwi_is_valid(const glitchwatch_frame *frame) {
  return frame && frame->pixels && frame->format >= GLITCHWATCH_RGB &&
         frame->format <= GLITCHWATCH_RGBA16F_SCRGB && frame->width &&
         frame->width <= GWI_MAX_SIDE && frame->height && frame->height <= GWI_MAX_SIDE &&
         (!frame->stride_bytes || frame->stride_bytes >= gwi_row_bytes(frame)) &&
         (uint64_t)gwi_row_bytes(frame) * frame->height <= GWI_MAX_FRAME_BYTES;
}

/* Gives the copy's layout. `to` has room for the frame's rows without their padding. */
static glitchwatch_frame gwi_copy(uint8_t *to, const glitchwatch_frame *frame, gwi_copier copier) {
  glitchwatch_frame copy = *frame;
  const uint8_t *from = (const uint8_t *)frame->pixels;
  size_t row = gwi_row_bytes(frame), stride = frame->stride_bytes ? frame->stride_bytes : row;
  if (copier == GWI_BY_BANDS && row >= 64) {
#ifdef GWI_SSSE3
    if (frame->format == GLITCHWATCH_RGBA) copy.format = GLITCHWATCH_RGB;
    if (frame->format == GLITCHWATCH_BGRA) copy.format = GLITCHWATCH_BGR;
    gwi_copy_bands(to, from, stride, row, frame->height, copy.format != frame->format);
#endif
  } else if (stride == row && copier == GWI_BY_STREAMING) {
    gwi_stream(to, from, row * frame->height);
  } else if (stride == row) {
    memcpy(to, from, row * frame->height);
  } else {
    for (size_t y = 0; y < frame->height; y++) memcpy(to + y * row, from + y * stride, row);
  }
  copy.pixels = to, copy.stride_bytes = (uint32_t)gwi_row_bytes(&copy);
  return copy;
}

/* ---- The outbox: what the game's threads and the link share, under the lock ----------------- */

typedef enum gwi_type {
  GWI_HELLO = 1,
  GWI_WELCOME,
  GWI_REFUSAL,
  GWI_FRAME,
  GWI_CONTEXT,
  GWI_MARKER,
  GWI_HEARTBEAT,
  GWI_GOODBYE,
  GWI_MEMORY_REQUEST,
  GWI_MEMORY_OFFER,
  GWI_MEMORY_FAILURE,
  GWI_SHARED_FRAME
} gwi_type;

typedef enum gwi_link {
  GWI_STARTING, /* frames wait, so that a game's first ones are not lost */
  GWI_ABSENT,
  GWI_GREETED, /* frames flow without waiting for the answer */
  GWI_WELCOMED,
  GWI_REFUSED
} gwi_link;

typedef struct gwi_context { /* a context message's body, which never changes */
  gwi_text body;
  size_t users;
} gwi_context;

/* Each message keeps the context that it was made under, so that no drop can lose a context. */
typedef struct gwi_stamp {
  uint64_t sequence;
  int64_t time_ns;
  gwi_context *context;
} gwi_stamp;

typedef struct gwi_message {
  struct gwi_message *next;
  gwi_type type;
  int is_report; /* a marker that is never dropped to make room */
  gwi_stamp stamp;
  glitchwatch_frame layout;
  void *body;
  size_t size, capacity;
  gwi_memory *memory; /* if the body is a slot of it */
  size_t slot;
  int is_handed_over; /* so the daemon frees the slot */
} gwi_message;

typedef struct gwi_value {
  struct gwi_value *next;
  gwi_text json; /* "key":value */
  size_t key_size;
} gwi_value;

typedef union gwi_address {
  struct sockaddr any;
  struct sockaddr_in four;
  struct sockaddr_in6 six;
} gwi_address;

struct glitchwatch_client {
  /* Fixed when it opens. */
  gwi_thread thread;
  gwi_address address;
  gwi_text hello;
  uint8_t stream_id[16];
  uint64_t process_id;
  gwi_copier socket_copier, slot_copier;
  int64_t frame_period_ns;
  uint32_t max_height; /* 0 for no limit */

  /* Under the lock. */
  gwi_link link;
  int closing, finished;
  int64_t close_by_ns, frame_due_ns;
  uint64_t next_sequence, dropped;
  gwi_stamp tickets[GWI_TICKETS];
  char is_open[GWI_TICKETS];
  gwi_message *first, *last, *spare_frames;
  size_t notes, held_frames, held_bytes;
  gwi_value *values;
  size_t values_bytes;
  gwi_context *context;
  int context_is_stale;
  glitchwatch_status status;
  char detail[GWI_MAX_DETAIL_BYTES];
  uint64_t reported[GWI_SEVERITIES][GWI_MAX_REPORTS]; /* hashes of this period's titles */
  size_t reported_counts[GWI_SEVERITIES], waiting_reports;
  int64_t period_ends_ns;
  gwi_memory *memory; /* only the link changes these two */
  int awaits_memory;

  /* The link's own. */
  gwi_socket socket;
  gwi_context *sent_context;
  int64_t greet_at_ns, beat_at_ns;
  int reply_part, reply_type;
  int daemon_lacks_hdr; /* by its latest welcome */
  int is_memory_offered, has_memory_failed;
  size_t asked_bytes;
  const char *unsent_failure;
  size_t input_size;
  uint8_t input[GWI_MAX_JSON_BYTES + 16];
};

static int gwi_is_flowing(const glitchwatch_client *client) {
  return client->link == GWI_GREETED || client->link == GWI_WELCOMED;
}

static int gwi_takes_messages(const glitchwatch_client *client) {
  return gwi_is_flowing(client) || client->link == GWI_STARTING;
}

/* A forked child has none, or it would write into the slots that its parent is sending. */
static int gwi_has_slots(const glitchwatch_client *client, size_t count) {
  return !client->memory ||
         (gwi_count_free_slots(client->memory) >= count && client->process_id == gwi_process_id());
}

static int gwi_has_room(const glitchwatch_client *client) {
  return gwi_takes_messages(client) && client->held_frames < GWI_MAX_HELD_FRAMES &&
         client->held_bytes < GWI_MAX_HELD_BYTES && gwi_has_slots(client, 1);
}

/* The frames that are still being read back will need a slot each. */
static int gwi_has_room_to_reserve(const glitchwatch_client *client) {
  size_t slots = 1;
  for (size_t at = 0; at < GWI_TICKETS; at++) slots += client->is_open[at] != 0;
  return gwi_is_flowing(client) && gwi_has_room(client) && gwi_has_slots(client, slots);
}

/* The game has paid for this frame's read-back, so it may pass the limits that stop new ones. */
static int gwi_has_room_for_ticket(const glitchwatch_client *client) {
  return gwi_takes_messages(client) && client->held_frames < 2 * GWI_MAX_HELD_FRAMES &&
         client->held_bytes < 2 * GWI_MAX_HELD_BYTES && gwi_has_slots(client, 1);
}

static gwi_context *gwi_share(gwi_context *context) {
  if (context) context->users++;
  return context;
}

static void gwi_release(gwi_context *context) {
  if (!context || --context->users) return;
  free(context->body.data);
  free(context);
}

static void gwi_refresh_context(glitchwatch_client *client) {
  gwi_context *made = (gwi_context *)calloc(1, sizeof *made);
  if (!made) return;
  gwi_add(&gwi_share(made)->body, "{\"values\":{");
  for (gwi_value *value = client->values; value; value = value->next) {
    gwi_add_bytes(&made->body, value->json.data, value->json.size);
    if (value->next) gwi_add(&made->body, ",");
  }
  gwi_add(&made->body, "}}");
  client->context_is_stale = made->body.result != GLITCHWATCH_OK;
  gwi_release(client->context_is_stale ? made : client->context);
  if (!client->context_is_stale) client->context = made;
}

static gwi_stamp gwi_stamp_now(glitchwatch_client *client) {
  gwi_stamp stamp;
  if (client->context_is_stale) gwi_refresh_context(client);
  stamp.sequence = client->next_sequence;
  stamp.time_ns = gwi_now_ns();
  stamp.context = gwi_share(client->context);
  return stamp;
}

static void gwi_cancel_ticket(glitchwatch_client *client, size_t slot) {
  if (!client->is_open[slot]) return;
  client->is_open[slot] = 0;
  client->dropped++;
  gwi_release(client->tickets[slot].context);
}

static void gwi_cancel_tickets_before(glitchwatch_client *client, uint64_t sequence) {
  for (size_t slot = 0; slot < GWI_TICKETS; slot++)
    if (client->tickets[slot].sequence < sequence) gwi_cancel_ticket(client, slot);
}

static uint64_t gwi_number_frame(glitchwatch_client *client, int wanted) {
  size_t slot = (size_t)(client->next_sequence % GWI_TICKETS);
  gwi_cancel_ticket(client, slot);
  if (wanted) {
    client->tickets[slot] = gwi_stamp_now(client);
    client->is_open[slot] = 1;
  } else {
    client->dropped++;
  }
  client->next_sequence++;
  return wanted ? client->next_sequence : 0;
}

/* GWI_TICKETS if the ticket has lapsed. */
static size_t gwi_find_ticket(const glitchwatch_client *client, uint64_t ticket) {
  size_t slot = (size_t)((ticket - 1) % GWI_TICKETS);
  int is_open = client->is_open[slot] && client->tickets[slot].sequence == ticket - 1;
  return is_open ? slot : (size_t)GWI_TICKETS;
}

static void gwi_free_messages(gwi_message *message) {
  while (message) {
    gwi_message *next = message->next;
    free(message->body);
    free(message);
    message = next;
  }
}

/* Makes a free slot the frame's body, if it fits. */
static void gwi_claim_slot(gwi_memory *memory, gwi_message *message) {
  if (!memory || message->capacity > memory->slot_bytes) return;
  if ((message->slot = gwi_free_slot(memory)) == memory->slots) return;
  gwi_taken(memory)[message->slot] = 1;
  gwi_memory_barrier(); /* the daemon's reading comes before any writing here */
  memory->users++;
  message->memory = memory, message->is_handed_over = 0;
  message->body = memory->start + GWI_FIRST_SLOT_AT + message->slot * memory->slot_bytes;
}

static void gwi_leave_slot(gwi_message *message) {
  if (!message->memory) return;
  if (!message->is_handed_over) gwi_taken(message->memory)[message->slot] = 0;
  if (!--message->memory->users) gwi_close_memory(message->memory);
  message->memory = NULL, message->body = NULL;
}

/* A frame's buffer is kept: the page faults of a new one cost several times the copy. */
static void gwi_retire(glitchwatch_client *client, gwi_message *message, int was_sent) {
  gwi_release(message->stamp.context);
  message->stamp.context = NULL, message->next = NULL;
  if (message->is_report) client->waiting_reports--;
  if (message->type != GWI_FRAME) {
    gwi_free_messages(message);
    return;
  }
  gwi_leave_slot(message);
  client->dropped += !was_sent;
  client->held_frames--, client->held_bytes -= message->capacity;
  message->next = client->spare_frames, client->spare_frames = message;
}

static void gwi_append(glitchwatch_client *client, gwi_message *message) {
  message->next = NULL;
  *(client->last ? &client->last->next : &client->first) = message;
  client->last = message;
  client->notes += message->type != GWI_FRAME;
}

/* Unlinks the message after `before`, or the first. */
static gwi_message *gwi_take(glitchwatch_client *client, gwi_message *before) {
  gwi_message **place = before ? &before->next : &client->first, *message = *place;
  if (!message) return NULL;
  *place = message->next;
  if (client->last == message) client->last = before;
  client->notes -= message->type != GWI_FRAME;
  return message;
}

/* Takes over the body. Gives NULL if that has failed, or memory does. */
static gwi_message *gwi_put_note(glitchwatch_client *client, gwi_type type, gwi_text body) {
  gwi_message *note = body.result == GLITCHWATCH_OK ? (gwi_message *)calloc(1, sizeof *note) : NULL;
  if (!note) {
    free(body.data);
    return NULL;
  }
  if (client->notes >= GWI_MAX_NOTES) {
    gwi_message *before = NULL, *each = client->first;
    while (each->type == GWI_FRAME || each->is_report) before = each, each = each->next;
    gwi_retire(client, gwi_take(client, before), 0);
  }
  note->type = type, note->stamp = gwi_stamp_now(client);
  note->body = body.data, note->size = body.size;
  gwi_append(client, note);
  return note;
}

/* 0 for a repeat, or one too many. A period lasts until its reports have gone. */
static int gwi_admit_report(glitchwatch_client *client, uint64_t hash, size_t severity) {
  const int64_t now_ns = gwi_now_ns();
  size_t *count = &client->reported_counts[severity];
  if (!client->waiting_reports && now_ns >= client->period_ends_ns) {
    memset(client->reported_counts, 0, sizeof client->reported_counts);
    client->period_ends_ns = now_ns + GWI_REPORT_PERIOD_NS;
  }
  for (size_t at = 0; at < *count; at++)
    if (client->reported[severity][at] == hash) return 0;
  if (*count == GWI_MAX_REPORTS) return 0;
  client->reported[severity][(*count)++] = hash;
  client->waiting_reports++;
  return 1;
}

static void gwi_put_heartbeat(glitchwatch_client *client) {
  static const char *const statuses[] = {"live", "hidden", "down"};
  gwi_text body = GWI_NO_TEXT;
  gwi_message *beat;
  if (!gwi_takes_messages(client)) return;
  gwi_add(&body, "{\"dropped\":");
  gwi_add_number(&body, (double)client->dropped);
  gwi_add_field(&body, ",\"status\":", statuses[client->status]);
  gwi_add_field(&body, ",\"detail\":", client->detail);
  gwi_add(&body, "}");
  if (!(beat = gwi_put_note(client, GWI_HEARTBEAT, body))) return;
  /* A frame still being read back is yet to come. Counted as dropped, it would hide a freeze. */
  for (size_t slot = 0; slot < GWI_TICKETS; slot++)
    if (client->is_open[slot] && client->tickets[slot].sequence < beat->stamp.sequence)
      beat->stamp.sequence = client->tickets[slot].sequence;
}

static void gwi_put_goodbye(glitchwatch_client *client) {
  gwi_text body = GWI_NO_TEXT;
  gwi_cancel_tickets_before(client, client->next_sequence);
  gwi_add(&body, "{\"dropped\":");
  gwi_add_number(&body, (double)client->dropped);
  gwi_add(&body, "}");
  gwi_put_note(client, GWI_GOODBYE, body);
}

/* Frames are dropped from now on, waiting ones included. Markers wait for the next daemon. */
static void gwi_suspend(glitchwatch_client *client, gwi_link link) {
  gwi_message *before = NULL, *each;
  client->link = link;
  while ((each = before ? before->next : client->first) != NULL) {
    if (each->type == GWI_MARKER) before = each;
    else gwi_retire(client, gwi_take(client, before), 0);
  }
}

/* A frame's message with the ticket's stamp, whose body may be missing; NULL if it is dropped. */
static gwi_message *gwi_claim_frame(glitchwatch_client *client, uint64_t ticket, size_t size,
                                    void **outgrown) {
  size_t slot = gwi_find_ticket(client, ticket);
  gwi_message *message = client->spare_frames;
  if (slot == GWI_TICKETS) return NULL;
  if (!gwi_has_room_for_ticket(client)) message = NULL;
  else if (message) client->spare_frames = message->next;
  else message = (gwi_message *)calloc(1, sizeof *message);
  if (!message) {
    gwi_cancel_ticket(client, slot);
    return NULL;
  }
  if (message->capacity != size || (client->memory && size <= client->memory->slot_bytes))
    *outgrown = message->body, message->body = NULL;
  message->type = GWI_FRAME, message->capacity = size;
  gwi_claim_slot(client->memory, message);
  client->held_frames++, client->held_bytes += size;
  return message;
}

static int gwi_put_frame(glitchwatch_client *client, uint64_t ticket, gwi_message *message) {
  size_t slot = gwi_find_ticket(client, ticket);
  if (slot == GWI_TICKETS) { /* it lapsed during the copy, and was counted then */
    gwi_retire(client, message, 1);
    return 0;
  }
  client->is_open[slot] = 0;
  message->stamp = client->tickets[slot];
  if (!message->body || !gwi_takes_messages(client)) {
    gwi_retire(client, message, 0);
    return 0;
  }
  gwi_cancel_tickets_before(client, message->stamp.sequence);
  gwi_append(client, message);
  return 1;
}

/* Takes over `json`, which is "key":value, or "key": alone to remove the key. */
static glitchwatch_result gwi_put_value(glitchwatch_client *client, gwi_text *json,
                                        size_t key_size, int *is_news) {
  const size_t most_bytes = GWI_MAX_JSON_BYTES - sizeof "{\"values\":{}}";
  gwi_value **place = &client->values, *value;
  size_t others;
  while (*place && ((*place)->key_size != key_size ||
                    memcmp((*place)->json.data, json->data, key_size)))
    place = &(*place)->next;
  value = *place;
  if (value && value->json.size == json->size && !memcmp(value->json.data, json->data, json->size))
    return GLITCHWATCH_OK;
  others = client->values_bytes - (value ? value->json.size + 1 : 0);
  if (json->size == key_size) {
    if (!value) return GLITCHWATCH_OK;
    *place = value->next, client->values_bytes = others;
    free(value->json.data);
    free(value);
  } else {
    if (others + json->size + 1 > most_bytes) return GLITCHWATCH_INVALID;
    if (!value && !(value = *place = (gwi_value *)calloc(1, sizeof *value)))
      return GLITCHWATCH_DROPPED;
    free(value->json.data);
    value->json = *json, value->key_size = key_size, json->data = NULL;
    client->values_bytes = others + json->size + 1;
  }
  client->context_is_stale = *is_news = 1;
  return GLITCHWATCH_OK;
}

/* ---- The link: the thread that carries the outbox to a daemon, whenever there is one -------- */

/* 0 once the deadline has passed, or closing can wait no longer. */
static int gwi_await(glitchwatch_client *client, int to_write, int64_t deadline_ns) {
  for (;;) {
    int is_ready = gwi_poll(client->socket, to_write), is_late;
    int64_t now_ns = gwi_now_ns();
    gwi_lock(&client->thread);
    is_late = client->closing && (now_ns > client->close_by_ns || client->link == GWI_ABSENT);
    gwi_unlock(&client->thread);
    if (is_late || is_ready) return !is_late;
    if (now_ns > deadline_ns) return 0;
  }
}

/* With no deadline: a daemon that has stalled may well go on. */
static int gwi_write(glitchwatch_client *client, const void *data, size_t size) {
  const char *at = (const char *)data;
  while (size) {
    int64_t sent = send(client->socket, at, (gwi_io_size)size, GWI_SEND_FLAGS);
    if (sent >= 0) at += sent, size -= (size_t)sent;
    else if (!gwi_must_wait() || !gwi_await(client, 1, INT64_MAX)) return 0;
  }
  return 1;
}

/* Adds what has arrived to the input, without waiting. 0 if the connection is lost. */
static int gwi_read(glitchwatch_client *client) {
  size_t room = sizeof client->input - 1 - client->input_size;
  int64_t got;
  if (!room) return 0; /* no daemon sends a part this long */
  got = recv(client->socket, (char *)client->input + client->input_size, (gwi_io_size)room, 0);
  if (got > 0) client->input_size += (size_t)got;
  return got > 0 || (got < 0 && gwi_must_wait());
}

static void gwi_consume(glitchwatch_client *client, size_t size) {
  client->input_size -= size;
  memmove(client->input, client->input + size, client->input_size);
}

/* Where the input's first ZeroMQ part ends, or 0 until all of it has arrived. */
static size_t gwi_find_part(const glitchwatch_client *client, size_t *start) {
  uint64_t size = 0;
  if (!client->input_size) return 0;
  *start = client->input[0] & 2 ? 9 : 2;
  if (client->input_size < *start) return 0;
  for (size_t at = 1; at < *start; at++) size = size << 8 | client->input[at];
  return size <= client->input_size - *start ? *start + (size_t)size : 0;
}

static uint8_t *gwi_put_little(uint8_t *at, uint64_t number, int bytes) {
  for (; bytes--; number >>= 8) *at++ = (uint8_t)number;
  return at;
}

static uint8_t *gwi_put_part_start(uint8_t *at, uint8_t flags, uint64_t size) {
  *at++ = flags;
  for (int shift = 56; shift >= 0; shift -= 8) *at++ = (uint8_t)(size >> shift);
  return at;
}

/* `layout` is NULL except for a frame. */
static int gwi_write_message(glitchwatch_client *client, gwi_type type, const gwi_stamp *stamp,
                             const glitchwatch_frame *layout, const void *body, size_t size) {
  const uint64_t header_size = layout ? 64 : 48;
  uint8_t start[9 + 64 + 9], *at = gwi_put_part_start(start, 3, header_size);
  memcpy(at, "GLWT", 4);
  at = gwi_put_little(at + 4, 1, 2);
  at = gwi_put_little(at, header_size, 2);
  at = gwi_put_little(at, (uint64_t)type, 2 + 6);
  memcpy(at, client->stream_id, 16);
  at = gwi_put_little(at + 16, stamp->sequence, 8);
  at = gwi_put_little(at, (uint64_t)stamp->time_ns, 8);
  if (layout) {
    const glitchwatch_format format =
        client->daemon_lacks_hdr ? gwi_without_hdr(layout->format) : layout->format;
    at = gwi_put_little(at, layout->width, 4);
    at = gwi_put_little(at, layout->height, 4);
    at = gwi_put_little(at, layout->stride_bytes, 4);
    at = gwi_put_little(at, (uint64_t)format, 1 + 1);
    at = gwi_put_little(at, layout->bottom_up != 0, 1 + 1);
  }
  at = gwi_put_part_start(at, 2, size);
  return gwi_write(client, start, (size_t)(at - start)) && gwi_write(client, body, size);
}

/* A stamp with no context is from before the first was set, and takes back any later one. */
static int gwi_write_context(glitchwatch_client *client, const gwi_stamp *stamp) {
  const gwi_text *body = stamp->context ? &stamp->context->body : NULL;
  if (stamp->context == client->sent_context) return 1;
  gwi_lock(&client->thread);
  gwi_release(client->sent_context);
  client->sent_context = gwi_share(stamp->context);
  gwi_unlock(&client->thread);
  return gwi_write_message(client, GWI_CONTEXT, stamp, NULL, body ? body->data : "{}",
                           body ? body->size : 2);
}

static int gwi_greet(glitchwatch_client *client) {
  const gwi_text *hello = &client->hello;
  gwi_stamp stamp;
  int is_sent;
  gwi_lock(&client->thread);
  stamp = gwi_stamp_now(client);
  gwi_release(client->sent_context);
  client->sent_context = NULL;
  gwi_unlock(&client->thread);
  client->greet_at_ns = stamp.time_ns + GWI_GREET_AGAIN_NS;
  is_sent = gwi_write_message(client, GWI_HELLO, &stamp, NULL, hello->data, hello->size) &&
            gwi_write_context(client, &stamp);
  gwi_lock(&client->thread);
  gwi_release(stamp.context);
  gwi_unlock(&client->thread);
  return is_sent;
}

/* The heartbeat tells a daemon that has just met this stream its status, before any new frame. */
static void gwi_resume(glitchwatch_client *client, gwi_link link) {
  client->link = link;
  gwi_put_heartbeat(client);
}

/* Frames that still lie in it go through the socket. */
static void gwi_forget_memory(glitchwatch_client *client, int awaits_another) {
  gwi_memory *memory = client->memory;
  int is_unused;
  gwi_lock(&client->thread);
  is_unused = memory && !--memory->users;
  client->memory = NULL, client->awaits_memory = awaits_another;
  gwi_unlock(&client->thread);
  if (is_unused) gwi_close_memory(memory); /* slow enough to keep outside the lock */
}

/* `offer` is NULL if the daemon has none. */
static void gwi_take_memory(glitchwatch_client *client, const char *offer) {
  gwi_memory *memory = offer ? (gwi_memory *)calloc(1, sizeof *memory) : NULL;
  if (memory && (client->unsent_failure = gwi_open_memory(memory, offer)) != NULL)
    free(memory), memory = NULL;
  client->has_memory_failed = !memory;
  if (memory) gwi_touch_ahead(memory, 0, client->asked_bytes);
  gwi_lock(&client->thread);
  client->memory = memory, client->awaits_memory = 0;
  gwi_unlock(&client->thread);
}

/* Before each frame: asks for memory that it would fit, or says why the last could not be had. */
static int gwi_arrange_memory(glitchwatch_client *client, const gwi_message *frame) {
  const uint64_t fits = client->memory ? client->memory->slot_bytes : GWI_MIN_SHARED_BYTES - 1;
  gwi_type type = GWI_MEMORY_FAILURE;
  char body[96];
  if (client->unsent_failure) {
    snprintf(body, sizeof body, "{\"reason\":\"%s\"}", client->unsent_failure);
    client->unsent_failure = NULL;
  } else if (client->is_memory_offered && !client->has_memory_failed && !client->awaits_memory &&
             frame->capacity > fits && frame->capacity <= GWI_MAX_SLOT_BYTES) {
    type = GWI_MEMORY_REQUEST, client->asked_bytes = frame->capacity;
    snprintf(body, sizeof body, "{\"frame_bytes\":%d,\"slots\":%d}", (int)frame->capacity,
             (int)GWI_MAX_SLOTS);
    gwi_forget_memory(client, 1);
  } else {
    return 1;
  }
  return gwi_write_message(client, type, &frame->stamp, NULL, body, strlen(body));
}

static int gwi_write_frame(glitchwatch_client *client, gwi_message *frame) {
  uint8_t place[GWI_NAME_SIZE + 4];
  if (!frame->memory || frame->memory != client->memory)
    return gwi_write_message(client, GWI_FRAME, &frame->stamp, &frame->layout, frame->body,
                             frame->size);
  memcpy(place, frame->memory->name, GWI_NAME_SIZE);
  gwi_put_little(place + GWI_NAME_SIZE, frame->slot, 4);
  frame->is_handed_over = 1;
  return gwi_write_message(client, GWI_SHARED_FRAME, &frame->stamp, &frame->layout, place,
                           sizeof place);
}

static void gwi_take_reply(glitchwatch_client *client, const char *body) {
  if (client->reply_type == GWI_MEMORY_OFFER || client->reply_type == GWI_MEMORY_FAILURE) {
    if (client->awaits_memory)
      gwi_take_memory(client, client->reply_type == GWI_MEMORY_OFFER ? body : NULL);
    return;
  }
  gwi_lock(&client->thread);
  if (client->reply_type == GWI_WELCOME) {
    if (client->link == GWI_REFUSED) gwi_resume(client, GWI_WELCOMED);
    client->link = GWI_WELCOMED;
    client->daemon_lacks_hdr = !strstr(body, "\"hdr\"");
    client->is_memory_offered = strstr(body, GWI_MEMORY_FEATURE) != NULL;
  } else if (client->reply_type == GWI_REFUSAL && gwi_has_code(body, "\"unknown_stream\"")) {
    /* In any other state, it answers what was in flight before the latest hello. */
    if (client->link == GWI_WELCOMED) gwi_resume(client, GWI_GREETED), client->greet_at_ns = 0;
  } else if (client->reply_type == GWI_REFUSAL && !gwi_has_code(body, "\"bad_message\"")) {
    gwi_suspend(client, GWI_REFUSED);
  }
  gwi_unlock(&client->thread);
}

static void gwi_take_part(glitchwatch_client *client, size_t start, size_t end) {
  uint8_t *input = client->input, following = input[end];
  if (input[0] & 4) return; /* a ZeroMQ command */
  if (client->reply_part == 0) {
    int is_header = end - start >= 48 && !memcmp(input + start, "GLWT", 4);
    client->reply_type = is_header ? input[start + 8] | input[start + 9] << 8 : 0;
  } else if (client->reply_part == 1) {
    input[end] = 0;
    gwi_take_reply(client, (const char *)input + start);
    input[end] = following;
  }
  client->reply_part = !(input[0] & 1) ? 0 : client->reply_part ? 2 : 1;
}

static int gwi_read_replies(glitchwatch_client *client) {
  size_t start = 0, end;
  if (!gwi_read(client)) return 0;
  while ((end = gwi_find_part(client, &start)) != 0) {
    gwi_take_part(client, start, end);
    gwi_consume(client, end);
  }
  return 1;
}

static int gwi_shake_hands(glitchwatch_client *client, int64_t deadline_ns) {
  static const uint8_t greeting[64] = "\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL";
  static const char ready[] = "\x04\x1c\x05READY\x0bSocket-Type\0\0\0\x06" "DEALER";
  size_t start = 0, end;
  int is_router = 0;
  client->input_size = 0, client->reply_part = 0;
  if (!gwi_write(client, greeting, sizeof greeting)) return 0;
  while (client->input_size < sizeof greeting)
    if (!gwi_await(client, 0, deadline_ns) || !gwi_read(client)) return 0;
  if (client->input[0] != 0xff || memcmp(client->input + 12, "NULL", 5)) return 0;
  gwi_consume(client, sizeof greeting);
  if (!gwi_write(client, ready, sizeof ready - 1)) return 0;
  while ((end = gwi_find_part(client, &start)) == 0)
    if (!gwi_await(client, 0, deadline_ns) || !gwi_read(client)) return 0;
  /* Retried for long enough on a port with no listener, a socket connects to itself. */
  for (; start + 6 <= end; start++) is_router |= !memcmp(client->input + start, "ROUTER", 6);
  gwi_consume(client, end);
  return is_router;
}

static int gwi_connect(glitchwatch_client *client) {
  const gwi_address *to = &client->address;
  int64_t deadline_ns = gwi_now_ns() + GWI_HANDSHAKE_NS;
  socklen_t size = (socklen_t)(to->any.sa_family == AF_INET ? sizeof to->four : sizeof to->six);
  int on = 1;
  if ((client->socket = gwi_new_socket(to->any.sa_family)) == GWI_NO_SOCKET) return 0;
  setsockopt(client->socket, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
  if (connect(client->socket, &to->any, size) && !gwi_must_wait()) return 0;
  /* If connecting failed, the first write does too. */
  return gwi_await(client, 1, deadline_ns) && gwi_shake_hands(client, deadline_ns);
}

/* Under the lock. When closing runs short of time, frames make way for the goodbye. */
static gwi_message *gwi_next_message(glitchwatch_client *client, int64_t now_ns) {
  int is_hurried = client->closing && now_ns > client->close_by_ns - GWI_CLOSE_NS / 2;
  if (!gwi_is_flowing(client)) return NULL;
  if (!client->closing && now_ns >= client->beat_at_ns) {
    gwi_message *each = client->first;
    while (each && each->type != GWI_HEARTBEAT) each = each->next;
    if (!each) gwi_put_heartbeat(client);
    client->beat_at_ns = now_ns + GWI_HEARTBEAT_NS;
  }
  while (is_hurried && client->first && client->first->type == GWI_FRAME)
    gwi_retire(client, gwi_take(client, NULL), 0);
  return gwi_take(client, NULL);
}

static int gwi_deliver(glitchwatch_client *client, gwi_message *message) {
  const gwi_stamp *stamp = &message->stamp;
  const size_t slots_in_use = message->slot + 1, frame_bytes = message->size;
  int is_sent = gwi_write_context(client, stamp), was_shared;
  if (is_sent && message->type == GWI_FRAME)
    is_sent = gwi_arrange_memory(client, message) && gwi_write_frame(client, message);
  else if (is_sent)
    is_sent = gwi_write_message(client, message->type, stamp, NULL, message->body, message->size);
  was_shared = is_sent && message->memory && message->is_handed_over;
  gwi_lock(&client->thread);
  gwi_retire(client, message, is_sent);
  gwi_unlock(&client->thread);
  if (was_shared) gwi_touch_ahead(client->memory, slots_in_use, frame_bytes);
  return is_sent;
}

/* Under the lock, with nothing to send. 0 if the conversation is over. */
static int gwi_idle(glitchwatch_client *client, int64_t now_ns) {
  const int awaits_reply = client->link == GWI_GREETED || client->awaits_memory;
  const int is_settled = client->link == GWI_WELCOMED && !awaits_reply;
  /* Closing with a reply unread resets the connection, which loses what is in flight. */
  if (client->closing && (!awaits_reply || now_ns > client->close_by_ns)) return 0;
  gwi_sleep(&client->thread, is_settled ? client->beat_at_ns - now_ns : GWI_SLICE_MS * GWI_MS);
  return 1;
}

static void gwi_converse(glitchwatch_client *client) {
  int goes_on = 1, said_goodbye = 0;
  gwi_lock(&client->thread);
  gwi_resume(client, GWI_GREETED);
  gwi_unlock(&client->thread);
  client->greet_at_ns = 0, client->beat_at_ns = gwi_now_ns() + GWI_HEARTBEAT_NS;
  while (goes_on && gwi_read_replies(client)) {
    int64_t now_ns = gwi_now_ns();
    gwi_message *message;
    /* Only this thread changes `link`, so it may read it without the lock. */
    if (client->link != GWI_WELCOMED && !said_goodbye && now_ns >= client->greet_at_ns &&
        !gwi_greet(client))
      return;
    gwi_lock(&client->thread);
    if (client->closing && !said_goodbye) gwi_put_goodbye(client), said_goodbye = 1;
    if (!(message = gwi_next_message(client, now_ns))) goes_on = gwi_idle(client, now_ns);
    gwi_unlock(&client->thread);
    if (message) goes_on = gwi_deliver(client, message);
  }
}

static void gwi_run_link(glitchwatch_client *client) {
  for (int is_finished = 0; !is_finished;) {
    gwi_message *spare_frames;
    if (gwi_connect(client)) gwi_converse(client);
    if (client->socket != GWI_NO_SOCKET) gwi_close_socket(client->socket);
    gwi_lock(&client->thread);
    gwi_suspend(client, GWI_ABSENT);
    spare_frames = client->spare_frames, client->spare_frames = NULL;
    gwi_unlock(&client->thread);
    gwi_free_messages(spare_frames); /* slow enough to keep outside the lock */
    gwi_forget_memory(client, 0);
    client->is_memory_offered = client->has_memory_failed = 0, client->unsent_failure = NULL;
    gwi_lock(&client->thread);
    if (!client->closing) gwi_sleep(&client->thread, GWI_RECONNECT_NS);
    is_finished = client->finished = client->closing;
    gwi_unlock(&client->thread);
  }
}

/* ---- Opening and closing -------------------------------------------------------------------- */

/* No name is looked up: a lookup cannot be interrupted, so it could hold up the game's exit. */
static int gwi_parse_address(const char *text, gwi_address *address) {
  const char *colon = strrchr(text, ':');
  char host[64], *end;
  size_t size;
  long port;
  if (strncmp(text, "tcp://", 6) || colon < text + 7 || colon[1] < '1' || colon[1] > '9') return 0;
  size = (size_t)(colon - text) - 6, port = strtol(colon + 1, &end, 10);
  if (*end || port > 65535 || size >= sizeof host) return 0;
  memcpy(host, text + 6, size), host[size] = 0;
  if (host[0] == '[' && host[size - 1] == ']') {
    host[size - 1] = 0;
    address->six.sin6_family = AF_INET6, address->six.sin6_port = htons((uint16_t)port);
    return inet_pton(AF_INET6, host + 1, &address->six.sin6_addr) == 1;
  }
  address->four.sin_family = AF_INET, address->four.sin_port = htons((uint16_t)port);
  return inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1",
                   &address->four.sin_addr) == 1;
}

static int gwi_choose_address(const char *given, gwi_address *address) {
  char variable[128];
  if (given) return gwi_parse_address(given, address);
  gwi_read_variable("GLITCHWATCH_ADDRESS", variable, sizeof variable);
  return gwi_parse_address(*variable ? variable : "tcp://127.0.0.1:5757", address);
}

/* Not strtod, whose decimal point is the game's locale's. */
static int64_t gwi_read_period_ns(void) {
  char text[32];
  const char *at = text;
  double fps = 0, scale = 1;
  gwi_read_variable("GLITCHWATCH_FPS", text, sizeof text);
  if (*at < '0' || *at > '9') return 1000 * GWI_MS / 30;
  for (; *at >= '0' && *at <= '9'; at++) fps = fps * 10 + (*at - '0');
  if (*at == '.')
    for (at++; *at >= '0' && *at <= '9'; at++) fps += (*at - '0') * (scale /= 10);
  return fps >= 0.001 ? (int64_t)(1e9 / fps) : 0; /* 0 asks for every frame */
}

static uint32_t gwi_read_max_height(void) {
  char text[32];
  unsigned long height;
  gwi_read_variable("GLITCHWATCH_MAX_HEIGHT", text, sizeof text);
  if (!*text || text[strspn(text, "0123456789")]) return GWI_DEFAULT_MAX_HEIGHT;
  height = strtoul(text, NULL, 10);
  return height < GWI_MAX_SIDE ? (uint32_t)height : (uint32_t)GWI_MAX_SIDE;
}

/* The socket copies twice more, so there it always pays to leave out the alpha. */
static void gwi_choose_copiers(glitchwatch_client *client) {
  client->slot_copier = client->socket_copier = gwi_has_vectors() ? GWI_BY_BANDS : GWI_BY_MEMCPY;
  if (gwi_has_faster_memcpy())
    client->slot_copier = gwi_can_stream() ? GWI_BY_STREAMING : GWI_BY_MEMCPY;
}

/* It need only differ from every other stream's, which takes no library of random numbers. */
static void gwi_choose_stream_id(glitchwatch_client *client) {
  const uint64_t seeds[] = {(uint64_t)gwi_now_ns(), (uint64_t)time(NULL), client->process_id,
                            (uint64_t)(uintptr_t)client};
  uint64_t mixed = 0;
  for (size_t at = 0; at < sizeof client->stream_id; at++) {
    for (size_t seed = 0; seed < 4; seed++) {
      mixed = (mixed + seeds[seed]) * 0x9e3779b97f4a7c15u;
      mixed ^= mixed >> 29;
    }
    client->stream_id[at] = (uint8_t)(mixed >> 56);
  }
}

static void gwi_compose_hello(gwi_text *body, const glitchwatch_options *options) {
  gwi_add(body, "{\"source\":\"engine\",\"sdk\":\"c " GLITCHWATCH_SDK_VERSION "\"");
  gwi_add_field(body, ",\"game\":", options->game);
  gwi_add_field(body, ",\"build\":", options->build);
  gwi_add_field(body, ",\"name\":", options->name);
  gwi_add(body, ",\"system\":{\"os\":\"" GWI_OS "\"");
  gwi_add_field(body, ",\"gpu\":", options->gpu);
  gwi_add_field(body, ",\"driver\":", options->driver);
  gwi_add(body, "}}");
}

static void gwi_free_client(glitchwatch_client *client) {
  gwi_cancel_tickets_before(client, client->next_sequence);
  while (client->first) gwi_retire(client, gwi_take(client, NULL), 0);
  gwi_free_messages(client->spare_frames);
  while (client->values) {
    gwi_value *value = client->values;
    client->values = value->next;
    free(value->json.data);
    free(value);
  }
  gwi_release(client->context);
  gwi_release(client->sent_context);
  free(client->hello.data);
  free(client);
}

glitchwatch_client *glitchwatch_open(const glitchwatch_options *options) {
  static const glitchwatch_options defaults = {NULL, NULL, NULL, NULL, NULL, NULL};
  glitchwatch_client *client = (glitchwatch_client *)calloc(1, sizeof *client);
  if (!client) return NULL;
  if (!options) options = &defaults;
  client->process_id = gwi_process_id();
  client->frame_period_ns = gwi_read_period_ns();
  client->max_height = gwi_read_max_height();
  gwi_choose_copiers(client);
  gwi_choose_stream_id(client);
  gwi_compose_hello(&client->hello, options);
  if (client->hello.result == GLITCHWATCH_OK &&
      gwi_choose_address(options->address, &client->address) && gwi_start(&client->thread, client))
    return client;
  gwi_free_client(client);
  return NULL;
}

void glitchwatch_close(glitchwatch_client *client) {
  /* A forked child that runs the game's exit handlers has no link to wait for. */
  if (!client || client->process_id != gwi_process_id()) return;
  gwi_lock(&client->thread);
  client->closing = 1, client->close_by_ns = gwi_now_ns() + GWI_CLOSE_NS;
  gwi_unlock(&client->thread);
  gwi_wake(&client->thread);
  gwi_join(&client->thread);
#ifdef _WIN32
  { /* If the join gave up on a link that is still at work, leaking is all that is safe. */
    int is_finished;
    gwi_lock(&client->thread);
    is_finished = client->finished;
    gwi_unlock(&client->thread);
    if (!is_finished) return;
  }
#endif
  gwi_free_client(client);
}

/* ---- The game's calls ----------------------------------------------------------------------- */

/* With no daemon the link is not woken, since it would try to connect at each call. */
static void gwi_unlock_and_wake(glitchwatch_client *client) {
  int is_flowing = gwi_is_flowing(client);
  gwi_unlock(&client->thread);
  if (is_flowing) gwi_wake(&client->thread);
}

/* Frames that are not due get no number, so the daemon sees a slower game and no drops. A quarter
 * of a period is forgiven, or a game that runs at just this rate would lose frames to jitter. */
int glitchwatch_is_due(glitchwatch_client *client) {
  int64_t now_ns;
  int is_due;
  if (!client) return 0;
  gwi_lock(&client->thread);
  now_ns = gwi_now_ns();
  if ((is_due = now_ns >= client->frame_due_ns) != 0) {
    const int64_t soonest_ns = now_ns + client->frame_period_ns * 3 / 4;
    client->frame_due_ns += client->frame_period_ns;
    if (client->frame_due_ns < soonest_ns) client->frame_due_ns = soonest_ns;
  }
  gwi_unlock(&client->thread);
  return is_due;
}

int glitchwatch_shrink_size(glitchwatch_client *client, uint32_t *width, uint32_t *height) {
  if (!client || !width || !height || !client->max_height || *height <= client->max_height)
    return 0;
  *width = (uint32_t)((uint64_t)*width * client->max_height / *height);
  if (!*width) *width = 1;
  *height = client->max_height;
  return 1;
}

uint64_t glitchwatch_reserve(glitchwatch_client *client) {
  uint64_t ticket;
  if (!client) return 0;
  gwi_lock(&client->thread);
  ticket = gwi_number_frame(client, gwi_has_room_to_reserve(client));
  gwi_unlock(&client->thread);
  return ticket;
}

glitchwatch_result glitchwatch_send_reserved(glitchwatch_client *client, uint64_t ticket,
                                             const glitchwatch_frame *frame) {
  const int is_valid = gwi_is_valid(frame);
  gwi_message *message = NULL;
  void *outgrown = NULL;
  int is_taken;
  if (client && ticket) {
    size_t slot;
    gwi_lock(&client->thread);
    if (is_valid)
      message = gwi_claim_frame(client, ticket, gwi_row_bytes(frame) * frame->height, &outgrown);
    else if ((slot = gwi_find_ticket(client, ticket)) != GWI_TICKETS)
      gwi_cancel_ticket(client, slot);
    gwi_unlock(&client->thread);
  }
  if (!message) return frame && !is_valid ? GLITCHWATCH_INVALID : GLITCHWATCH_DROPPED;
  free(outgrown);
  if (message->body || (message->body = malloc(message->capacity)) != NULL) {
    const gwi_copier copier = message->memory ? client->slot_copier : client->socket_copier;
    message->layout = gwi_copy((uint8_t *)message->body, frame, copier);
    message->size = (size_t)message->layout.stride_bytes * frame->height;
  }
  gwi_lock(&client->thread);
  is_taken = gwi_put_frame(client, ticket, message);
  gwi_unlock_and_wake(client);
  return is_taken ? GLITCHWATCH_OK : GLITCHWATCH_DROPPED;
}

glitchwatch_result glitchwatch_send(glitchwatch_client *client, const glitchwatch_frame *frame) {
  uint64_t ticket;
  if (!gwi_is_valid(frame)) return GLITCHWATCH_INVALID;
  if (!client) return GLITCHWATCH_DROPPED;
  gwi_lock(&client->thread);
  ticket = gwi_number_frame(client, gwi_has_room(client));
  gwi_unlock(&client->thread);
  return glitchwatch_send_reserved(client, ticket, frame);
}

/* Starts "key": and gives its size. */
static size_t gwi_start_value(gwi_text *json, const char *key) {
  if (!key) json->result = GLITCHWATCH_INVALID;
  gwi_add_string(json, key);
  gwi_add(json, ":");
  return json->size;
}

/* A change of state cannot wait for a frame to carry it. */
static glitchwatch_result gwi_set(glitchwatch_client *client, gwi_text json, size_t key_size) {
  static const char state_key[] = "\"game_state\":";
  glitchwatch_result result = json.result;
  if (result == GLITCHWATCH_OK && !client) result = GLITCHWATCH_DROPPED;
  if (result == GLITCHWATCH_OK) {
    int is_state = key_size == sizeof state_key - 1 && !memcmp(json.data, state_key, key_size);
    int is_news = 0;
    gwi_lock(&client->thread);
    result = gwi_put_value(client, &json, key_size, &is_news);
    if (is_state && is_news) {
      gwi_put_heartbeat(client);
      gwi_unlock_and_wake(client);
    } else {
      gwi_unlock(&client->thread);
    }
  }
  free(json.data);
  return result;
}

glitchwatch_result glitchwatch_set_text(glitchwatch_client *client, const char *key,
                                        const char *text) {
  gwi_text json = GWI_NO_TEXT;
  size_t key_size = gwi_start_value(&json, key);
  if (text) gwi_add_string(&json, text);
  return gwi_set(client, json, key_size);
}

glitchwatch_result glitchwatch_set_number(glitchwatch_client *client, const char *key,
                                          double number) {
  gwi_text json = GWI_NO_TEXT;
  size_t key_size = gwi_start_value(&json, key);
  gwi_add_number(&json, number);
  return gwi_set(client, json, key_size);
}

glitchwatch_result glitchwatch_set_numbers(glitchwatch_client *client, const char *key,
                                           const double *numbers, size_t count) {
  gwi_text json = GWI_NO_TEXT;
  size_t key_size;
  if (count && !numbers) return GLITCHWATCH_INVALID;
  key_size = gwi_start_value(&json, key);
  gwi_add(&json, "[");
  for (size_t at = 0; at < count && json.result == GLITCHWATCH_OK; at++) {
    if (at) gwi_add(&json, ",");
    gwi_add_number(&json, numbers[at]);
  }
  gwi_add(&json, "]");
  return gwi_set(client, json, key_size);
}

glitchwatch_result glitchwatch_set_state(glitchwatch_client *client, glitchwatch_state state) {
  static const char *const states[] = {NULL, "loading", "menu", "cutscene", "paused"};
  if ((unsigned)state > (unsigned)GLITCHWATCH_PAUSED) return GLITCHWATCH_INVALID;
  return glitchwatch_set_text(client, "game_state", states[state]);
}

glitchwatch_result glitchwatch_set_status(glitchwatch_client *client, glitchwatch_status status,
                                          const char *detail) {
  char kept[GWI_MAX_DETAIL_BYTES];
  if ((unsigned)status > (unsigned)GLITCHWATCH_DOWN) return GLITCHWATCH_INVALID;
  if (!client) return GLITCHWATCH_DROPPED;
  snprintf(kept, sizeof kept, "%s", detail ? detail : "");
  gwi_lock(&client->thread);
  if (status == client->status && !strcmp(kept, client->detail)) {
    gwi_unlock(&client->thread);
    return GLITCHWATCH_OK;
  }
  client->status = status;
  memcpy(client->detail, kept, strlen(kept) + 1);
  gwi_put_heartbeat(client);
  gwi_unlock_and_wake(client);
  return GLITCHWATCH_OK;
}

glitchwatch_result glitchwatch_mark(glitchwatch_client *client, const char *name,
                                    const char *data_json) {
  gwi_text body = GWI_NO_TEXT;
  int is_taken;
  if (!data_json) data_json = "{}";
  if (!name || data_json[strspn(data_json, " \t\r\n")] != '{') return GLITCHWATCH_INVALID;
  gwi_add_field(&body, "{\"name\":", name);
  gwi_add(&body, ",\"data\":");
  gwi_add(&body, data_json);
  gwi_add(&body, "}");
  if (!client || body.result != GLITCHWATCH_OK) {
    free(body.data);
    return body.result != GLITCHWATCH_OK ? body.result : GLITCHWATCH_DROPPED;
  }
  gwi_lock(&client->thread);
  is_taken = gwi_put_note(client, GWI_MARKER, body) != NULL;
  gwi_unlock_and_wake(client);
  return is_taken ? GLITCHWATCH_OK : GLITCHWATCH_DROPPED;
}

/* FNV-1a. */
static uint64_t gwi_hash(const char *text) {
  uint64_t hash = 0xcbf29ce484222325u;
  for (; *text; text++) hash = (hash ^ (unsigned char)*text) * 0x100000001b3u;
  return hash;
}

/* The game is already in trouble, so no argument is refused. */
glitchwatch_result glitchwatch_report(glitchwatch_client *client, const char *title,
                                      glitchwatch_severity severity) {
  static const char *const severities[GWI_SEVERITIES] = {"low", "medium", "high", "critical"};
  const size_t level = (size_t)((size_t)severity < GWI_SEVERITIES ? severity : GLITCHWATCH_MEDIUM);
  char kept[GWI_MAX_TITLE_BYTES + 1];
  gwi_text body = GWI_NO_TEXT;
  gwi_message *report;
  uint64_t hash;
  int is_admitted;
  if (!client) return GLITCHWATCH_DROPPED;
  snprintf(kept, sizeof kept, "%.*s", (int)GWI_MAX_TITLE_BYTES, title ? title : "");
  hash = gwi_hash(kept);
  gwi_lock(&client->thread);
  is_admitted = gwi_admit_report(client, hash, level);
  gwi_unlock(&client->thread);
  if (!is_admitted) return GLITCHWATCH_DROPPED;
  gwi_add_field(&body, "{\"name\":", kept);
  gwi_add_field(&body, ",\"data\":{\"glitchwatch_report\":", severities[level]);
  gwi_add(&body, "}}");
  gwi_lock(&client->thread);
  if ((report = gwi_put_note(client, GWI_MARKER, body)) != NULL) report->is_report = 1;
  else client->waiting_reports--;
  is_admitted = report != NULL;
  gwi_unlock_and_wake(client);
  return is_admitted ? GLITCHWATCH_OK : GLITCHWATCH_DROPPED;
}

void glitchwatch_await_reports(glitchwatch_client *client) {
  const int64_t deadline_ns = gwi_now_ns() + GWI_CLOSE_NS;
  int is_waiting = client != NULL;
  while (is_waiting && gwi_now_ns() < deadline_ns) {
    gwi_nap();
    gwi_lock(&client->thread);
    /* Dying with a reply unread resets the connection, which loses what is in flight. */
    is_waiting = client->link == GWI_WELCOMED ? client->waiting_reports || client->awaits_memory
                                              : gwi_takes_messages(client);
    gwi_unlock(&client->thread);
  }
}

int glitchwatch_connected(glitchwatch_client *client) {
  int is_welcomed;
  if (!client) return 0;
  gwi_lock(&client->thread);
  is_welcomed = client->link == GWI_WELCOMED;
  gwi_unlock(&client->thread);
  return is_welcomed;
}

uint64_t glitchwatch_dropped(glitchwatch_client *client) {
  uint64_t dropped;
  if (!client) return 0;
  gwi_lock(&client->thread);
  dropped = client->dropped;
  gwi_unlock(&client->thread);
  return dropped;
}

#endif /* GLITCHWATCH_IMPLEMENTATION */
