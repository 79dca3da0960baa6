/* The examples' picture: a crate in a yard. */
#include <stdint.h>

enum { WIDTH = 640, HEIGHT = 360, FPS = 30, CRATE = 140 };

static uint8_t pixels[HEIGHT][WIDTH][4];

static void paint(int x, int y, int red, int green, int blue) {
  pixels[y][x][0] = (uint8_t)red, pixels[y][x][1] = (uint8_t)green, pixels[y][x][2] = (uint8_t)blue;
}

static void draw(int crate_left, int has_texture) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      if (y < HEIGHT / 2) paint(x, y, 90 + y / 3, 140 + y / 3, 220);
      else paint(x, y, 60, 40 + y / 4, 50);
  for (int y = 0; y < CRATE; y++)
    for (int x = 0; x < CRATE; x++)
      if (has_texture) paint(crate_left + x, 130 + y, 150 - y % 28, 105 - y % 28, 60);
      else paint(crate_left + x, 130 + y, 255, 0, 255);
}
