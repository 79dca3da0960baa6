/* A Windows game that follows orders: game.exe ORDERS..., with one argument for each launch.
 *
 *   p play for a second      g the same, with a magenta patch      w play until the file "go" exists
 *   c crash                  h hang                                d make the file "done"
 *   b start the last argument as a game, outside this one's job, and wait for it
 *   a print the arguments
 */
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

enum { WIDTH = 320, HEIGHT = 180, FPS = 20 };

static void draw(int has_glitch) {
  static HWND window;
  static DWORD pixels[HEIGHT][WIDTH];
  static int number;
  if (!window) {
    WNDCLASSA kind = {.lpfnWndProc = DefWindowProcA, .lpszClassName = "game"};
    RegisterClassA(&kind);
    window = CreateWindowA("game", "Quest", WS_POPUP | WS_VISIBLE, 40, 40, WIDTH, HEIGHT, 0, 0, 0, 0);
  }
  for (MSG message; PeekMessageA(&message, 0, 0, 0, PM_REMOVE);) DispatchMessageA(&message);
  int left = number++ * 4 % (WIDTH - 40);
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      if (y < HEIGHT / 2) pixels[y][x] = x >= left && x < left + 40 ? 0xC8C8C8 : 0x3C5A28;
      else pixels[y][x] = has_glitch && x > WIDTH / 2 ? 0xFF00FF : 0x3C5A28;
  BITMAPINFO info = {{sizeof(BITMAPINFOHEADER), WIDTH, -HEIGHT, 1, 32}};
  HDC canvas = GetDC(window);
  SetDIBitsToDevice(canvas, 0, 0, WIDTH, HEIGHT, 0, 0, 0, HEIGHT, pixels, &info, DIB_RGB_COLORS);
  ReleaseDC(window, canvas);
  Sleep(1000 / FPS);
}

static void break_away(const char *program, const char *orders) {
  char line[1024];
  STARTUPINFOA start = {sizeof start};
  PROCESS_INFORMATION child;
  snprintf(line, sizeof line, "\"%s\" %s", program, orders);
  if (!CreateProcessA(0, line, 0, 0, 0, CREATE_BREAKAWAY_FROM_JOB, 0, 0, &start, &child)) exit(9);
  WaitForSingleObject(child.hProcess, INFINITE);
}

int main(int argc, char **argv) {
  const char *told = getenv("GLITCHWATCH_LAUNCH");
  int launch = told ? atoi(told) : 1;
  if (launch >= argc) launch = argc - 1;
  for (const char *order = argv[launch]; *order; order++) switch (*order) {
      case 'p':
      case 'g':
        for (int n = 0; n < FPS; n++) draw(*order == 'g');
        break;
      case 'w':
        while (GetFileAttributesA("go") == INVALID_FILE_ATTRIBUTES) draw(0);
        break;
      case 'c': *(volatile int *)0 = 1; break;
      case 'h': Sleep(INFINITE); break;
      case 'd': fclose(fopen("done", "w")); break;
      case 'b': break_away(argv[0], argv[argc - 1]); break;
      case 'a':
        for (int n = 1; n < argc; n++) puts(argv[n]);
        fflush(stdout);
        break;
    }
  return 0;
}
