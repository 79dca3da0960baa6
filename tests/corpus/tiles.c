/* A tiny game: textured tiles that drift with the clock, before a wall that is drawn after them.
 * The argument says how it draws: immediate, arrays, or shader (buffers and a program). */
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glx.h>
#include <math.h>
#include <string.h>
#include <time.h>

enum { WIDTH = 320, HEIGHT = 180, TILES = 12, CELLS = 4, SIDE = CELLS + 1 };
static const char *style;
static GLuint textures[TILES + 1], buffers[2];

static double seconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

static void open_window(Display *display, Window *window) {
  int wanted[] = {GLX_RGBA, GLX_DOUBLEBUFFER, GLX_DEPTH_SIZE, 16, None};
  XVisualInfo *visual = glXChooseVisual(display, 0, wanted);
  Window root = DefaultRootWindow(display);
  XSetWindowAttributes set = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
  *window = XCreateWindow(display, root, 0, 0, WIDTH, HEIGHT, 0, visual->depth, InputOutput,
                          visual->visual, CWColormap, &set);
  XMapWindow(display, *window);
  glXMakeCurrent(display, *window, glXCreateContext(display, visual, NULL, True));
}

static void use_shader(void) {
  const char *sources[] = {
    "attribute vec3 position; attribute vec2 uv; varying vec2 at;"
    "void main() { at = uv; gl_Position = vec4(position, 1.); }",
    "uniform sampler2D paint; varying vec2 at; void main() { gl_FragColor = texture2D(paint, at); }"};
  GLuint program = glCreateProgram();
  for (int i = 0; i < 2; i++) {
    GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
    glShaderSource(shader, 1, sources + i, NULL), glCompileShader(shader), glAttachShader(program, shader);
  }
  glBindAttribLocation(program, 0, "uv"), glBindAttribLocation(program, 1, "position");
  glLinkProgram(program), glUseProgram(program);
  glGenBuffers(2, buffers);
  glBindBuffer(GL_ARRAY_BUFFER, buffers[0]), glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, buffers[1]);
  glEnableVertexAttribArray(0), glEnableVertexAttribArray(1);
  glVertexAttribPointer(1, 3, GL_FLOAT, 0, 20, 0), glVertexAttribPointer(0, 2, GL_FLOAT, 0, 20, (void *)12);
}

static void tile(int material, float left, float bottom, float width, float height, float depth) {
  float v[SIDE * SIDE][5];
  GLushort indices[CELLS * CELLS * 6];
  for (int i = 0; i < SIDE * SIDE; i++) {
    float s = i % SIDE / (float)CELLS, t = i / SIDE / (float)CELLS;
    memcpy(v[i], (float[]){left + s * width, bottom + t * height, depth, s, t}, sizeof v[i]);
  }
  for (int i = 0; i < CELLS * CELLS * 6; i++)
    indices[i] = i / 6 / CELLS * SIDE + i / 6 % CELLS + (int[]){0, 1, SIDE, 1, SIDE + 1, SIDE}[i % 6];
  glBindTexture(GL_TEXTURE_2D, textures[material]);
  if (*style == 'i') {
    glBegin(GL_TRIANGLES);
    for (int i = 0; i < CELLS * CELLS * 6; i++) glTexCoord2fv(v[indices[i]] + 3), glVertex3fv(v[indices[i]]);
    glEnd();
  } else if (*style == 'a') {
    glEnableClientState(GL_VERTEX_ARRAY), glEnableClientState(GL_TEXTURE_COORD_ARRAY);
    glVertexPointer(3, GL_FLOAT, 20, v), glTexCoordPointer(2, GL_FLOAT, 20, v[0] + 3);
    glDrawElements(GL_TRIANGLES, CELLS * CELLS * 6, GL_UNSIGNED_SHORT, indices);
  } else {
    glBufferData(GL_ARRAY_BUFFER, sizeof v, v, GL_STREAM_DRAW);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, sizeof indices, indices, GL_STREAM_DRAW);
    glDrawElements(GL_TRIANGLES, CELLS * CELLS * 6, GL_UNSIGNED_SHORT, 0);
  }
}

int main(int argc, char **argv) {
  Display *display = XOpenDisplay(NULL);
  Window window;
  style = argv[1];
  open_window(display, &window);
  if (*style == 's') use_shader();
  glGenTextures(TILES + 1, textures);
  for (int i = 0; i <= TILES; i++) {
    GLubyte colour[] = {70 + i % 3 * 40, 70 + i / 3 % 2 * 40, i < TILES ? 70 + i / 6 * 40 : 200, 255};
    glBindTexture(GL_TEXTURE_2D, textures[i]);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, colour);
  }
  glEnable(GL_TEXTURE_2D), glEnable(GL_DEPTH_TEST);
  glClearColor(40 / 255.f, 40 / 255.f, 40 / 255.f, 1);
  for (double start = seconds(); glGetError() == GL_NO_ERROR;) {
    float drift = .15f * (fabs(fmod(seconds() - start, 2) - 1) - .5f);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    for (int i = 0; i < TILES; i++) tile(i, -.9f + i % 4 * .48f + drift, -.9f + i / 4 * .6f, .3f, .45f, 0);
    tile(TILES, -1, -1, 2, .65f, .5f);
    glXSwapBuffers(display, window);
    nanosleep(&(struct timespec){0, 20000000}, NULL);
  }
  return 1;
}
