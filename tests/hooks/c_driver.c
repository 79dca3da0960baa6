/* Makes one call of the C SDK for each line of input, and prints the result. Words are separated by
 * tabs, and are hexadecimal so that they can hold anything; "-" is NULL. */
#define GLITCHWATCH_IMPLEMENTATION
#include "glitchwatch.h"

#include <assert.h>
#include <locale.h>
#include <sys/wait.h>

static glitchwatch_client *client;
static __thread int is_game_thread;

/* Linked with --wrap, so that the game's threads are caught touching the network. */
#define OFF_THE_GAME_THREAD(result, name, parameters, arguments) \
  result __real_##name parameters;                               \
  result __wrap_##name parameters {                              \
    assert(!is_game_thread);                                     \
    return __real_##name arguments;                              \
  }
OFF_THE_GAME_THREAD(ssize_t, send, (int s, const void *b, size_t n, int f), (s, b, n, f))
OFF_THE_GAME_THREAD(ssize_t, recv, (int s, void *b, size_t n, int f), (s, b, n, f))
OFF_THE_GAME_THREAD(int, connect, (int s, const struct sockaddr *a, socklen_t n), (s, a, n))

static char *words[16];
static size_t sizes[16], count;

static int digit(char hex) { return hex < 'a' ? hex - '0' : hex - 'a' + 10; }

static void split(char *line) {
  while (count) free(words[--count]), words[count] = NULL;
  for (char *word = line; *word; word += strcspn(word, "\t\n") + 1, count++) {
    size_t size = sizes[count] = strcspn(word, "\t\n") / 2;
    words[count] = *word == '-' ? NULL : calloc(1, size + 1);
    for (size_t at = 0; at < size; at++)
      words[count][at] = (char)(digit(word[2 * at]) * 16 + digit(word[2 * at + 1]));
  }
}

static uint32_t whole(size_t at) { return (uint32_t)atol(words[at]); }

static double real(size_t at) {
  double number;
  memcpy(&number, words[at], sizeof number);
  return number;
}

/* The pixels are freed at once, and have no byte to spare, for the address sanitizer to guard. */
static long send_frame(uint64_t ticket, size_t at) {
  size_t size = whole(at + 5), given = sizes[at + 6];
  char *pixels = words[at + 6] ? malloc(size) : NULL;
  glitchwatch_frame frame = {pixels,    whole(at),     whole(at + 1),
                             whole(at + 2), whole(at + 3), (int)whole(at + 4)};
  if (pixels) memcpy(pixels, words[at + 6], given < size ? given : size);
  long result = at == 1 ? glitchwatch_send(client, &frame)
                        : glitchwatch_send_reserved(client, ticket, &frame);
  free(pixels);
  return result;
}

static void *call_everything(void *rounds) {
  static const uint8_t pixels[256 * 256 * 4]; /* enough for shared memory */
  glitchwatch_frame frame = {pixels, 256, 256, 0, GLITCHWATCH_BGRA, 0};
  is_game_thread = 1;
  for (uint32_t round = 0; round < *(uint32_t *)rounds; round++) {
    uint64_t ticket = glitchwatch_reserve(client);
    glitchwatch_set_number(client, "round", round);
    glitchwatch_set_text(client, "odd", round % 2 ? "yes" : NULL);
    glitchwatch_set_state(client, round / 20 % 5);
    glitchwatch_set_status(client, GLITCHWATCH_LIVE, round % 30 ? NULL : "again");
    if (round % 10 == 0) glitchwatch_mark(client, "tenth", NULL);
    glitchwatch_report(client, "every round", GLITCHWATCH_LOW);
    glitchwatch_send_reserved(client, ticket, &frame);
    glitchwatch_send(client, &frame);
    poll(NULL, 0, glitchwatch_connected(client) && glitchwatch_dropped(client) % 2);
  }
  return NULL;
}

static long crowd(uint32_t rounds) {
  pthread_t threads[3];
  for (int at = 0; at < 3; at++) pthread_create(&threads[at], NULL, call_everything, &rounds);
  for (int at = 0; at < 3; at++) pthread_join(threads[at], NULL);
  return 3 * 2 * (long)rounds;
}

static long send_from_a_child(void) {
  int status;
  gwi_lock(&client->thread); /* so that the child does not inherit it from the link */
  const pid_t child = fork();
  gwi_unlock(&client->thread);
  if (!child) _exit((int)send_frame(0, 1));
  assert(wait(&status) > 0 && WIFEXITED(status));
  return WEXITSTATUS(status);
}

/* The width times 100,000, and the height. */
static long shrink(uint32_t width, uint32_t height) {
  const uint32_t before = height;
  const int is_shrunk = glitchwatch_shrink_size(client, &width, &height);
  assert(is_shrunk == (height != before));
  return width * 100000L + height;
}

static long obey(const char *verb) {
#define IS(name) (!strcmp(verb, name))
  double numbers[8];
  if (IS("open")) {
    glitchwatch_options options = {words[1], words[2], words[3], words[4], words[5], words[6]};
    return (client = glitchwatch_open(&options)) != NULL;
  }
  if (IS("close")) return glitchwatch_close(client), client = NULL, 0;
  if (IS("send")) return send_frame(0, 1);
  if (IS("child")) return send_from_a_child();
  if (IS("shrink")) return shrink(whole(1), whole(2));
  if (IS("reserve")) return (long)glitchwatch_reserve(client);
  if (IS("deliver")) return send_frame(whole(1), 2);
  if (IS("give_up")) return glitchwatch_send_reserved(client, whole(1), NULL);
  if (IS("text")) return glitchwatch_set_text(client, words[1], words[2]);
  if (IS("number")) return glitchwatch_set_number(client, words[1], real(2));
  if (IS("state")) return glitchwatch_set_state(client, whole(1));
  if (IS("status")) return glitchwatch_set_status(client, whole(1), words[2]);
  if (IS("mark")) return glitchwatch_mark(client, words[1], words[2]);
  if (IS("report")) return glitchwatch_report(client, words[1], whole(2));
  if (IS("die")) {
    glitchwatch_report(client, words[1], GLITCHWATCH_CRITICAL);
    glitchwatch_await_reports(client);
    _exit(0);
  }
  if (IS("connected")) return glitchwatch_connected(client);
  if (IS("process")) return getpid();
  if (IS("is_due")) return glitchwatch_is_due(client);
  if (IS("dropped")) return (long)glitchwatch_dropped(client);
  if (IS("crowd")) return crowd(whole(1));
  if (IS("locale")) return setlocale(LC_NUMERIC, words[1]) ? *localeconv()->decimal_point : 0;
  assert(IS("numbers"));
  for (size_t at = 2; at < count; at++) numbers[at - 2] = real(at);
  return glitchwatch_set_numbers(client, words[1], numbers, count - 2);
}

int main(void) {
  char *line = NULL, end[1] = "";
  size_t capacity = 0;
  is_game_thread = 1;
  while (getline(&line, &capacity, stdin) > 0) {
    split(line);
    printf("%ld\n", obey(words[0]));
    fflush(stdout);
  }
  glitchwatch_close(client);
  split(end);
  free(line);
  return 0;
}
