/* A small game for the Vulkan layer to watch, on X11 or Windows. It obeys a line of input at a
 * time, and answers each with the number of its latest frame.
 *
 *     vulkan_game [VK_FORMAT VK_COLOR_SPACE PIXEL_IN_HEX]
 *
 * A frame is (its number, 100, 50) with a white corner, or else all that one pixel. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef _WIN32
#define VK_USE_PLATFORM_WIN32_KHR
#define SURFACE_EXTENSION "VK_KHR_win32_surface"
#else
#include <dlfcn.h>
#define VK_USE_PLATFORM_XLIB_KHR
#define SURFACE_EXTENSION "VK_KHR_xlib_surface"
#endif
#include <vulkan/vulkan.h>

#define MAKE(Type, TYPE, ...) (&(Type){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})
#define MUST(call) must(call, #call)
#define ORDER(name) (!strcmp(word, name))

enum { MOST_IMAGES = 8, MOST_BYTES = 1920 * 1080 * 4 };

typedef struct {
  VkDevice handle;
  VkQueue queue;
  VkCommandPool pool;
} Device;

typedef struct {
  Device *device;
  uintptr_t handle;
  VkExtent2D size;
  VkSurfaceKHR surface;
  VkSwapchainKHR swapchain;
  VkImage images[MOST_IMAGES];
  VkSemaphore acquired, drawn[MOST_IMAGES];
  VkFence fence;
  VkCommandBuffer commands;
  VkBuffer buffer;
  VkDeviceMemory memory;
  void *pixels;
} View;

static VkInstance instance;
static VkPhysicalDevice gpu;
static Device devices[2];
static View views[2];
static int view_count, number, has_scene, has_glitch, has_semaphores = 1;
static VkFormat format = VK_FORMAT_B8G8R8A8_UNORM;
static VkColorSpaceKHR space;
static uint64_t only_pixel;
static int64_t cpu_us, wall_us; /* of the latest present */

static void must(VkResult result, const char *call) {
  if (result >= 0) return;
  fprintf(stderr, "%d from %s\n", result, call);
  abort(); /* as games do when their device is lost */
}

#ifdef _WIN32
static void open_window(View *view) {
  HWND window = CreateWindowA("STATIC", "game", WS_POPUP | WS_VISIBLE, 0, 0, view->size.width,
                              view->size.height, NULL, NULL, NULL, NULL);
  view->handle = (uintptr_t)window;
  MUST(vkCreateWin32SurfaceKHR(instance,
                               MAKE(VkWin32SurfaceCreateInfoKHR, WIN32_SURFACE_CREATE_INFO_KHR,
                                    .hinstance = GetModuleHandle(NULL), .hwnd = window),
                               NULL, &view->surface));
}

static void resize(View *view) {
  MoveWindow((HWND)view->handle, 0, 0, view->size.width, view->size.height, FALSE);
}

#define CLOCK_US(clock) 0 /* only the benchmark asks, on Linux */

static void show(View *view, int shown) { ShowWindow((HWND)view->handle, shown); }

static void *find_in_layer(const char *name) {
  return (void *)GetProcAddress(GetModuleHandleA("glitchwatch-vulkan.dll"), name);
}
#else
#define CLOCK_US(clock) \
  ({ struct timespec now; clock_gettime(clock, &now), now.tv_sec * 1000000 + now.tv_nsec / 1000; })

static Display *display;

static void show(View *view, int shown) {
  (shown ? XMapWindow : XUnmapWindow)(display, view->handle);
  XSync(display, False);
}

static void open_window(View *view) {
  if (!display) display = XOpenDisplay(NULL);
  view->handle = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, view->size.width,
                                     view->size.height, 0, 0, 0);
  show(view, 1);
  MUST(vkCreateXlibSurfaceKHR(instance,
                              MAKE(VkXlibSurfaceCreateInfoKHR, XLIB_SURFACE_CREATE_INFO_KHR,
                                   .dpy = display, .window = view->handle),
                              NULL, &view->surface));
}

static void resize(View *view) {
  XResizeWindow(display, view->handle, view->size.width, view->size.height);
  XSync(display, False);
}

static void *find_in_layer(const char *name) {
  return dlsym(dlopen("libglitchwatch-vulkan.so", RTLD_LAZY | RTLD_NOLOAD), name);
}
#endif

static void open_instance(void) {
  const char *extensions[] = {"VK_KHR_surface", SURFACE_EXTENSION};
  const VkApplicationInfo *game =
      MAKE(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1);
  MUST(vkCreateInstance(MAKE(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = game,
                             .enabledExtensionCount = 2, .ppEnabledExtensionNames = extensions),
                        NULL, &instance));
  MUST(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu));
}

static void open_device(Device *device) {
  const char *extension = "VK_KHR_swapchain";
  const VkDeviceQueueCreateInfo *queue = MAKE(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                                              .queueCount = 1, .pQueuePriorities = &(float){1});
  MUST(vkCreateDevice(gpu,
                      MAKE(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                           .pQueueCreateInfos = queue, .enabledExtensionCount = 1,
                           .ppEnabledExtensionNames = &extension),
                      NULL, &device->handle));
  if (device == devices) vkGetDeviceQueue(device->handle, 0, 0, &device->queue);
  else
    vkGetDeviceQueue2(device->handle, MAKE(VkDeviceQueueInfo2, DEVICE_QUEUE_INFO_2), &device->queue);
  MUST(vkCreateCommandPool(device->handle,
                           MAKE(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO,
                                .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT),
                           NULL, &device->pool));
}

/* It waits for its own work alone, so the layer's copy may still be under way. */
static void make_swapchain(View *view) {
  VkDevice device = view->device->handle;
  VkSwapchainKHR old = view->swapchain;
  VkSurfaceCapabilitiesKHR surface;
  uint32_t count;
  MUST(vkWaitForFences(device, 1, &view->fence, VK_TRUE, UINT64_MAX));
  MUST(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu, view->surface, &surface));
  MUST(vkCreateSwapchainKHR(
      device,
      MAKE(VkSwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, .surface = view->surface,
           .minImageCount = surface.minImageCount, .imageFormat = format, .imageColorSpace = space,
           .imageExtent = view->size, .imageArrayLayers = 1, .clipped = VK_TRUE,
           .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT, .preTransform = surface.currentTransform,
           .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
           .presentMode = VK_PRESENT_MODE_FIFO_KHR, .oldSwapchain = old),
      NULL, &view->swapchain));
  vkDestroySwapchainKHR(device, old, NULL);
  MUST(vkGetSwapchainImagesKHR(device, view->swapchain, &count, NULL));
  MUST(vkGetSwapchainImagesKHR(device, view->swapchain, &count, view->images));
}

static void open_view(Device *on, uint32_t width, uint32_t height) {
  const VkSemaphoreCreateInfo *semaphore = MAKE(VkSemaphoreCreateInfo, SEMAPHORE_CREATE_INFO);
  View *view = &views[view_count++];
  VkMemoryRequirements needs;
  if (!instance) open_instance();
  if (!on->handle) open_device(on);
  VkDevice device = on->handle;
  *view = (View){.device = on, .size = {width, height}};
  open_window(view);
  MUST(vkCreateSemaphore(device, semaphore, NULL, &view->acquired));
  for (int at = 0; at < MOST_IMAGES; at++)
    MUST(vkCreateSemaphore(device, semaphore, NULL, &view->drawn[at]));
  MUST(vkCreateFence(
      device, MAKE(VkFenceCreateInfo, FENCE_CREATE_INFO, .flags = VK_FENCE_CREATE_SIGNALED_BIT),
      NULL, &view->fence));
  MUST(vkAllocateCommandBuffers(device,
                                MAKE(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                     .commandPool = on->pool, .commandBufferCount = 1),
                                &view->commands));
  MUST(vkCreateBuffer(device,
                      MAKE(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = MOST_BYTES,
                           .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT),
                      NULL, &view->buffer));
  vkGetBufferMemoryRequirements(device, view->buffer, &needs);
  MUST(vkAllocateMemory(/* lavapipe's one type of memory suits everything */
      device, MAKE(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size),
      NULL, &view->memory));
  MUST(vkBindBufferMemory(device, view->buffer, view->memory, 0));
  MUST(vkMapMemory(device, view->memory, 0, VK_WHOLE_SIZE, 0, &view->pixels));
  make_swapchain(view);
}

static void close_all(void) {
  for (; view_count; view_count--) {
    View *view = &views[view_count - 1];
    VkDevice device = view->device->handle;
    MUST(vkDeviceWaitIdle(device));
    vkDestroySwapchainKHR(device, view->swapchain, NULL);
    vkDestroySurfaceKHR(instance, view->surface, NULL);
    vkDestroySemaphore(device, view->acquired, NULL);
    for (int at = 0; at < MOST_IMAGES; at++) vkDestroySemaphore(device, view->drawn[at], NULL);
    vkDestroyFence(device, view->fence, NULL);
    vkDestroyBuffer(device, view->buffer, NULL);
    vkFreeMemory(device, view->memory, NULL);
  }
  for (Device *device = devices; device < devices + 2 && device->handle; device++) {
    vkDestroyCommandPool(device->handle, device->pool, NULL);
    vkDestroyDevice(device->handle, NULL);
    device->handle = NULL;
  }
  vkDestroyInstance(instance, NULL);
  instance = NULL;
}

/* A wall of bricks slides past. In the glitch, a part of it has lost its texture. */
static uint32_t scene_at(uint32_t x, uint32_t y, VkExtent2D size) {
  if (has_glitch && x * 3 / size.width == 1 && y * 3 / size.height == 1) return 0xff00ff;
  uint32_t along = x + number + y / 24 % 2 * 24, shade = (along / 48 * 7 + y / 24 * 13) % 5 * 8;
  return along % 48 < 3 || y % 24 < 3 ? 0x8a867c : 0x884830 + shade * 0x010101;
}

static void paint(View *view) {
  uint32_t *pixel = view->pixels;
  for (uint32_t y = 0; y < view->size.height; y++)
    for (uint32_t x = 0; x < view->size.width; x++) {
      if (only_pixel) *pixel++ = (uint32_t)only_pixel;
      else if (has_scene) *pixel++ = scene_at(x, y, view->size);
      else *pixel++ = x < 8 && y < 8 ? 0xffffff : (number & 255) << 16 | 100 << 8 | 50;
      if (format == VK_FORMAT_R16G16B16A16_SFLOAT) *pixel++ = (uint32_t)(only_pixel >> 32);
    }
}

static void change_layout(View *view, VkImage image, VkImageLayout from, VkImageLayout to) {
  const int is_last = to == VK_IMAGE_LAYOUT_PRESENT_SRC_KHR;
  vkCmdPipelineBarrier(
      view->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
      is_last ? VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0,
      NULL, 1,
      MAKE(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .image = image, .oldLayout = from,
           .newLayout = to, .srcAccessMask = is_last ? VK_ACCESS_TRANSFER_WRITE_BIT : 0,
           .dstAccessMask = is_last ? 0 : VK_ACCESS_TRANSFER_WRITE_BIT,
           .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}));
}

static uint32_t draw(View *view) {
  const VkImageLayout layout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  const VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = {view->size.width, view->size.height, 1}};
  VkDevice device = view->device->handle;
  uint32_t index;
  MUST(vkWaitForFences(device, 1, &view->fence, VK_TRUE, UINT64_MAX));
  MUST(vkResetFences(device, 1, &view->fence));
  MUST(vkAcquireNextImageKHR(device, view->swapchain, UINT64_MAX, view->acquired, NULL, &index));
  paint(view);
  MUST(vkBeginCommandBuffer(view->commands,
                            MAKE(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
  change_layout(view, view->images[index], VK_IMAGE_LAYOUT_UNDEFINED, layout);
  vkCmdCopyBufferToImage(view->commands, view->buffer, view->images[index], layout, 1, &whole);
  change_layout(view, view->images[index], layout, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
  MUST(vkEndCommandBuffer(view->commands));
  MUST(vkQueueSubmit(
      view->device->queue, 1,
      MAKE(VkSubmitInfo, SUBMIT_INFO, .waitSemaphoreCount = 1, .pWaitSemaphores = &view->acquired,
           .pWaitDstStageMask = &(VkPipelineStageFlags){VK_PIPELINE_STAGE_TRANSFER_BIT},
           .commandBufferCount = 1, .pCommandBuffers = &view->commands,
           .signalSemaphoreCount = has_semaphores, .pSignalSemaphores = &view->drawn[index]),
      view->fence));
  if (!has_semaphores) MUST(vkWaitForFences(device, 1, &view->fence, VK_TRUE, UINT64_MAX));
  return index;
}

/* A device's windows are presented in one call. */
static void draw_frame(void) {
  number++;
  for (Device *device = devices; device < devices + 2 && device->handle; device++) {
    VkSwapchainKHR swapchains[2];
    VkSemaphore drawn[2];
    uint32_t indices[2], count = 0;
    for (View *view = views; view < views + view_count; view++) {
      if (view->device != device) continue;
      indices[count] = draw(view), swapchains[count] = view->swapchain;
      drawn[count] = view->drawn[indices[count]];
      count++;
    }
    wall_us = -CLOCK_US(CLOCK_MONOTONIC), cpu_us = -CLOCK_US(CLOCK_THREAD_CPUTIME_ID);
    MUST(vkQueuePresentKHR(
        device->queue,
        MAKE(VkPresentInfoKHR, PRESENT_INFO_KHR, .waitSemaphoreCount = count * has_semaphores,
             .pWaitSemaphores = drawn, .swapchainCount = count, .pSwapchains = swapchains,
             .pImageIndices = indices)));
    cpu_us += CLOCK_US(CLOCK_THREAD_CPUTIME_ID), wall_us += CLOCK_US(CLOCK_MONOTONIC);
  }
}

int main(int count, char **arguments) {
  static char line[100], word[100], fault[200];
  if (count == 4) {
    format = atoi(arguments[1]), space = atoi(arguments[2]);
    only_pixel = strtoull(arguments[3], NULL, 16);
  }
  open_view(devices, 67, 45);
  while (fgets(line, sizeof line, stdin)) {
    int a = 0, b = 0;
    sscanf(line, "%s %d %d", word, &a, &b);
    if (ORDER("draw"))
      for (; a--; usleep(b * 1000)) draw_frame();
    if (ORDER("resize")) views->size = (VkExtent2D){a, b}, resize(views), make_swapchain(views);
    if (ORDER("window")) open_view(devices, a, b);
    if (ORDER("device")) open_view(devices + 1, a, b);
    if (ORDER("restart")) close_all(), open_view(devices, a, b);
    if (ORDER("show")) show(views, a);
    if (ORDER("semaphores")) has_semaphores = a;
    if (ORDER("scene")) has_scene = 1, has_glitch = a;
    if (ORDER("report"))
      ((void (*)(const char *, int))find_in_layer("glitchwatch_vulkan_report"))("Stuck", a);
    if (!strncmp(word, "FAULT=", 6)) putenv(strcpy(fault, word));
    printf("%d\n", (int)(ORDER("cpu_us") ? cpu_us : ORDER("wall_us") ? wall_us : number & 255));
    fflush(stdout);
    if (ORDER("exit")) return 0;
  }
  close_all();
  return 0;
}
