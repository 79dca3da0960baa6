/* Decides which presents become frames, and sends those from a thread of its own, the collector.
 * The lock is never held while the GPU is called or pixels are copied. */
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

#define LAST_FRAMES_NS (200 * MS) /* the longest that an exit waits for them */

typedef struct KnownWindow {
  struct KnownWindow *next;
  VkSurfaceKHR surface;
  uintptr_t handle;
} KnownWindow;

static Lock lock = NEW_LOCK; /* over `windows`, `hook`, and each device's lists and copies */
static Condition changed = NEW_CONDITION; /* a copy has been submitted, or has been finished */
static KnownWindow *windows;
static struct {
  bool has_started, has_threads, is_finishing;
  glitchwatch_client *client; /* NULL if it could not open, and once the game is exiting */
  struct {
    VkSurfaceKHR surface; /* it outlasts its swapchains, so no smaller window slips in between */
    const Swapchain *swapchain;
    uint64_t pixels;
    int64_t presented_ns;
  } followed;
  Copy *oldest; /* of the copies under way, which are in the order of their tickets */
} hook;

static void move_first(Swapchain **from, Swapchain **to) {
  Swapchain *moved = *from;
  *from = moved->next, moved->next = *to, *to = moved;
}

/* ---- The layer's threads -------------------------------------------------------------------- */

static void give_up_on(Swapchain *swapchain, VkResult result) {
  const bool lacks_memory =
      result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
  snprintf(swapchain->obstacle, sizeof swapchain->obstacle, "%s (VkResult %d)",
           lacks_memory ? "memory has run out" : "copying a frame has failed", (int)result);
}

static VkResult send_copy(glitchwatch_client *client, const Copy *copy, bool was_submitted) {
  glitchwatch_frame frame = copy->layout;
  frame.pixels = copy->pixels;
  VkResult result = was_submitted ? copy_await(copy) : VK_SUCCESS;
  bool is_whole = was_submitted && result == VK_SUCCESS;
  glitchwatch_result sent =
      glitchwatch_send_reserved(client, copy->ticket, is_whole ? &frame : NULL);
  note_sent(sent == GLITCHWATCH_OK);
  if (sent == GLITCHWATCH_INVALID) complain("they are over 16384 pixels a side, or 256 MiB");
  return watch_for_loss(copy->swapchain->device, result);
}

static void collect(void) {
  take_lock(&lock);
  for (;;) {
    while (!hook.oldest || hook.oldest->state == STARTING) await_condition(&changed, &lock);
    Copy *copy = hook.oldest;
    glitchwatch_client *client = hook.client; /* it stays open while a copy is under way */
    bool was_submitted = copy->state == SUBMITTED;
    release_lock(&lock);
    VkResult result = send_copy(client, copy, was_submitted);
    if (was_submitted && result == VK_SUCCESS) free_swapchains(copy->retired), copy->retired = NULL;
    take_lock(&lock);
    while (copy->retired) move_first(&copy->retired, &copy->swapchain->device->retired);
    if (result != VK_SUCCESS) give_up_on(copy->swapchain, result);
    hook.oldest = copy->next, copy->state = UNUSED;
    signal_condition(&changed);
  }
}

static uintptr_t followed_window(void) {
  for (const KnownWindow *each = windows; each && hook.followed.swapchain; each = each->next)
    if (each->surface == hook.followed.surface) return each->handle;
  return 0;
}

/* A minimised game may stop drawing, and that is no freeze. */
static void watch_for_pauses(void) {
  for (;;) {
    sleep_ns(WATCH_NS);
    take_lock(&lock);
    int64_t presented_ns = hook.followed.presented_ns;
    bool is_idle = glitchwatch_connected(hook.client) && now_ns() - presented_ns > IDLE_NS;
    uintptr_t window = is_idle ? followed_window() : 0;
    release_lock(&lock);
    if (!window || !is_window_hidden(window)) continue;
    take_lock(&lock);
    if (hook.followed.presented_ns == presented_ns)
      glitchwatch_set_status(hook.client, GLITCHWATCH_HIDDEN, WHY_HIDDEN);
    release_lock(&lock);
  }
}

/* ---- The stream ----------------------------------------------------------------------------- */

static void start(const Device *device) {
  const VkPhysicalDeviceProperties *gpu = &device->properties;
  const unsigned version = gpu->driverVersion;
  char driver[80];
  /* NVIDIA packs its version in a way of its own. */
  if (gpu->vendorID == 0x10de)
    snprintf(driver, sizeof driver, "Vulkan driver %u.%02u", version >> 22, version >> 14 & 0xff);
  else
    snprintf(driver, sizeof driver, "Vulkan driver %u.%u.%u", version >> 22, version >> 12 & 0x3ff,
             version & 0xfff);
  hook.has_started = true, hook.is_finishing = false;
  hook.client = stream_start(gpu->deviceName, driver);
  if (!hook.client || hook.has_threads) return;
  if ((hook.has_threads = start_thread(collect))) {
    start_thread(watch_for_pauses);
  } else {
    complain("no thread could be started");
    hook.client = NULL;
  }
}

void finish_stream(bool may_restart) {
  const int64_t deadline_ns = now_ns() + LAST_FRAMES_NS;
  if (!take_lock_at_exit(&lock)) return;
  hook.is_finishing = true; /* other threads may go on presenting */
  while (hook.oldest && now_ns() < deadline_ns) {
    release_lock(&lock);
    sleep_ns(MS);
    take_lock(&lock);
  }
  if (hook.oldest) { /* the GPU has hung, and the collector still has the client */
    stream_await_reports();
  } else {
    hook.client = NULL, hook.has_started = !may_restart;
    stream_close(may_restart);
  }
  release_lock(&lock);
}

void finish_at_exit(void) { finish_stream(false); }

void forget_after_fork(void) {
  lock = (Lock)NEW_LOCK;
  changed = (Condition)NEW_CONDITION;
  for (Copy *each = hook.oldest; each; each = each->next) each->state = UNUSED;
  hook = (__typeof__(hook)){0};
}

/* ---- What the game makes and destroys ------------------------------------------------------- */

void add_window(VkSurfaceKHR surface, uintptr_t handle) {
  KnownWindow *window = malloc(sizeof *window);
  if (!window) return;
  take_lock(&lock);
  *window = (KnownWindow){windows, surface, handle};
  windows = window;
  release_lock(&lock);
}

void remove_window(VkSurfaceKHR surface) {
  take_lock(&lock);
  KnownWindow **place = &windows;
  while (*place && (*place)->surface != surface) place = &(*place)->next;
  KnownWindow *window = *place;
  if (window) *place = window->next;
  if (hook.followed.surface == surface) hook.followed = (__typeof__(hook.followed)){0};
  release_lock(&lock);
  free(window);
}

static Queue *find_queue(const Device *device, VkQueue handle) {
  Queue *each = device->queues;
  while (each && each->handle != handle) each = each->next;
  return each;
}

void add_queue(Device *device, VkQueue handle, uint32_t family) {
  take_lock(&lock);
  Queue *queue = find_queue(device, handle) ? NULL : malloc(sizeof *queue);
  if (queue) *queue = (Queue){device->queues, handle, family}, device->queues = queue;
  release_lock(&lock);
}

static Swapchain **find_swapchain(Device *device, VkSwapchainKHR handle) {
  Swapchain **place = &device->swapchains;
  while (*place && (*place)->handle != handle) place = &(*place)->next;
  return place;
}

/* A window that gets a new swapchain has not closed, so a game that hangs now has frozen. */
void add_swapchain(Swapchain *swapchain) {
  take_lock(&lock);
  swapchain->next = swapchain->device->swapchains;
  swapchain->device->swapchains = swapchain;
  if (hook.followed.surface == swapchain->surface) {
    if (!hook.followed.swapchain) glitchwatch_set_status(hook.client, GLITCHWATCH_LIVE, NULL);
    hook.followed.swapchain = swapchain;
  }
  release_lock(&lock);
}

static bool is_being_copied(const Swapchain *swapchain) {
  for (const Copy *each = hook.oldest; each; each = each->next)
    if (each->swapchain == swapchain) return true;
  return false;
}

/* The game has waited for its own use of the images, and knows nothing of the layer's. */
void retire_swapchain(Device *device, VkSwapchainKHR handle) {
  Swapchain *never_copied = NULL;
  take_lock(&lock);
  Swapchain *swapchain = *find_swapchain(device, handle);
  while (is_being_copied(swapchain)) await_condition(&changed, &lock);
  if (swapchain)
    move_first(find_swapchain(device, handle), swapchain->queue ? &device->retired : &never_copied);
  if (swapchain && hook.followed.swapchain == swapchain) {
    hook.followed.swapchain = NULL;
    glitchwatch_set_status(hook.client, GLITCHWATCH_HIDDEN, WHY_CLOSED);
  }
  release_lock(&lock);
  free_swapchains(never_copied);
}

/* No other thread may use the device now, and a careless game may have left a swapchain. */
void remove_device(Device *device) {
  while (device->swapchains) retire_swapchain(device, device->swapchains->handle);
  if (device->retired) device->vk.DeviceWaitIdle(device->handle);
  free_swapchains(device->retired);
  for (int at = 0; at < COPIES; at++) copy_free(device, &device->copies[at]);
  while (device->queues) {
    Queue *queue = device->queues;
    device->queues = queue->next;
    free(queue);
  }
}

/* ---- Presents ------------------------------------------------------------------------------- */

static bool follow(const Swapchain *swapchain, int64_t time_ns) {
  const uint64_t pixels = (uint64_t)swapchain->layout.width * swapchain->layout.height;
  if (hook.followed.surface && hook.followed.surface != swapchain->surface) {
    if (!may_take_over(pixels, hook.followed.pixels, time_ns - hook.followed.presented_ns))
      return false;
    drop_frame(hook.client);
  }
  hook.followed = (__typeof__(hook.followed)){swapchain->surface, swapchain, pixels, time_ns};
  return true;
}

/* The followed swapchain and its image, if they are in this present and a frame is due. */
static Swapchain *choose(Device *device, const VkPresentInfoKHR *info, uint32_t *image) {
  const int64_t time_ns = now_ns();
  Swapchain *chosen = NULL;
  for (uint32_t at = 0; at < info->swapchainCount; at++) {
    Swapchain *each = *find_swapchain(device, info->pSwapchains[at]);
    if (each && follow(each, time_ns)) chosen = each, *image = info->pImageIndices[at];
  }
  return chosen && !hook.is_finishing && glitchwatch_is_due(hook.client) ? chosen : NULL;
}

static bool can_read(const Swapchain *swapchain, const Queue *queue) {
  const char *obstacle = *swapchain->obstacle ? swapchain->obstacle : NULL;
  if (!queue || queue->family >= MOST_FAMILIES ||
      !(swapchain->device->copying_families >> queue->family & 1))
    obstacle = "it presents on a queue that cannot copy";
  glitchwatch_set_status(hook.client, obstacle ? GLITCHWATCH_DOWN : GLITCHWATCH_LIVE, obstacle);
  if (obstacle) complain(obstacle);
  return !obstacle;
}

static void take_retired(Copy *copy, const Queue *queue) {
  for (Swapchain **place = &copy->swapchain->device->retired; *place;) {
    bool is_ahead = (*place)->queue == queue && !(*place)->has_several_queues;
    if (is_ahead) move_first(place, &copy->retired);
    else place = &(*place)->next;
  }
}

/* NULL, with the frame counted as dropped, if the daemon is away or it or the GPU is behind. */
static Copy *claim_copy(Swapchain *swapchain, const Queue *queue) {
  Copy *copies = swapchain->device->copies, *copy = copies, **last = &hook.oldest;
  while (copy < copies + COPIES && copy->state != UNUSED) copy++;
  if (copy == copies + COPIES || !glitchwatch_connected(hook.client)) {
    drop_frame(hook.client);
    return NULL;
  }
  if (!(copy->ticket = glitchwatch_reserve(hook.client))) return NULL;
  copy->state = STARTING, copy->swapchain = swapchain, copy->next = NULL;
  copy->layout = swapchain->layout;
  if (swapchain->can_shrink && swapchain->device->drawing_families >> queue->family & 1)
    glitchwatch_shrink_size(hook.client, &copy->layout.width, &copy->layout.height);
  swapchain->has_several_queues |= swapchain->queue && swapchain->queue != queue;
  swapchain->queue = queue;
  take_retired(copy, queue);
  while (*last) last = &(*last)->next;
  return *last = copy;
}

VkResult present_and_copy(Device *device, VkQueue handle, const VkPresentInfoKHR *info) {
  uint32_t image = 0;
  take_lock(&lock);
  if (!hook.has_started) start(device);
  const Queue *queue = find_queue(device, handle);
  Swapchain *swapchain = hook.client && !device->is_lost ? choose(device, info, &image) : NULL;
  Copy *copy = swapchain && can_read(swapchain, queue) && image < swapchain->image_count
                   ? claim_copy(swapchain, queue)
                   : NULL;
  release_lock(&lock);
  if (!copy) return device->vk.QueuePresentKHR(handle, info);

  VkResult started = watch_for_loss(device, copy_start(copy, queue, image, info));
  VkPresentInfoKHR after_copy = *info;
  after_copy.waitSemaphoreCount = 1, after_copy.pWaitSemaphores = &swapchain->copied[image];
  take_lock(&lock);
  copy->state = started == VK_SUCCESS ? SUBMITTED : FAILED;
  if (started != VK_SUCCESS) give_up_on(swapchain, started);
  release_lock(&lock);
  signal_condition(&changed);
  return device->vk.QueuePresentKHR(handle, started == VK_SUCCESS ? &after_copy : info);
}
