/* Five seconds of a "game" in which a crate loses its texture. Usage: example [ADDRESS] */
#define GLITCHWATCH_IMPLEMENTATION
#include "glitchwatch.h"

#include <stdio.h>

#ifdef _WIN32
#include <windows.h>
#define sleep_ms(length) Sleep(length)
#else
#include <poll.h>
#define sleep_ms(length) poll(NULL, 0, length)
#endif

#include "scene.h"

int main(int argc, char **argv) {
  glitchwatch_options options = {.address = argc > 1 ? argv[1] : NULL, .game = "C example"};
  glitchwatch_frame frame = {
      .pixels = pixels, .width = WIDTH, .height = HEIGHT, .format = GLITCHWATCH_RGBA};
  glitchwatch_client *client = glitchwatch_open(&options);
  if (!client) fprintf(stderr, "The address is off, or is not like tcp://127.0.0.1:5757.\n");
  glitchwatch_set_state(client, GLITCHWATCH_LOADING);
  glitchwatch_set_text(client, "level", "yard");
  glitchwatch_set_state(client, GLITCHWATCH_PLAYING);
  for (int number = 0; number < 5 * FPS; number++) {
    double camera[3] = {number * 0.1, 1.8, 0};
    if (number == FPS) glitchwatch_mark(client, "checkpoint", "{\"number\": 1}");
    draw(30 + number * 3, number / FPS != 2);
    glitchwatch_set_numbers(client, "camera", camera, 3);
    glitchwatch_send(client, &frame);
    sleep_ms(1000 / FPS);
  }
  if (client) printf("%d frames, %d dropped\n", 5 * FPS, (int)glitchwatch_dropped(client));
  glitchwatch_close(client);
  return 0;
}
