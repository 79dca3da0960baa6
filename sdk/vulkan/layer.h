/* What the layer's files share. */
#pragma once

#include "../common/common.h"

#include <stdatomic.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

#ifndef VK_VERSION_1_3
#error The headers of Vulkan 1.3 or later are needed
#endif

#ifdef _WIN32
#include <vulkan/vulkan_win32.h>
#define SURFACE_CALLS(X) X(CreateWin32SurfaceKHR)
#else
/* All that Vulkan's headers need of X's, so that the layer builds without those. */
typedef struct Display Display;
typedef struct xcb_connection_t xcb_connection_t;
typedef unsigned long Window, VisualID;
typedef uint32_t xcb_window_t, xcb_visualid_t;
#include <vulkan/vulkan_xcb.h>
#include <vulkan/vulkan_xlib.h>
#define SURFACE_CALLS(X) X(CreateXcbSurfaceKHR) X(CreateXlibSurfaceKHR)
#endif

/* Looked up as the instance is made: later, the loader would answer with the layer's own. */
#define INSTANCE_CALLS(X)                                                                   \
  X(DestroyInstance) X(DestroySurfaceKHR) X(GetPhysicalDeviceProperties)                    \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties)            \
  X(GetPhysicalDeviceFormatProperties) X(GetPhysicalDeviceSurfaceCapabilitiesKHR)           \
  SURFACE_CALLS(X)

/* Those in which a game learns that its device is lost, and which the layer only passes on. */
#define WATCHED_CALLS(X)                                                                           \
  X(QueueSubmit, (VkQueue on, uint32_t n, const VkSubmitInfo *p, VkFence f), (on, n, p, f))        \
  X(QueueSubmit2, (VkQueue on, uint32_t n, const VkSubmitInfo2 *p, VkFence f), (on, n, p, f))      \
  X(QueueSubmit2KHR, (VkQueue on, uint32_t n, const VkSubmitInfo2 *p, VkFence f), (on, n, p, f))   \
  X(QueueBindSparse, (VkQueue on, uint32_t n, const VkBindSparseInfo *p, VkFence f),               \
    (on, n, p, f))                                                                                 \
  X(QueueWaitIdle, (VkQueue on), (on))                                                             \
  X(DeviceWaitIdle, (VkDevice on), (on))                                                           \
  X(GetFenceStatus, (VkDevice on, VkFence f), (on, f))                                             \
  X(GetEventStatus, (VkDevice on, VkEvent e), (on, e))                                             \
  X(WaitForFences, (VkDevice on, uint32_t n, const VkFence *p, VkBool32 all, uint64_t ns),         \
    (on, n, p, all, ns))                                                                           \
  X(WaitSemaphores, (VkDevice on, const VkSemaphoreWaitInfo *p, uint64_t ns), (on, p, ns))         \
  X(WaitSemaphoresKHR, (VkDevice on, const VkSemaphoreWaitInfo *p, uint64_t ns), (on, p, ns))      \
  X(GetSemaphoreCounterValue, (VkDevice on, VkSemaphore s, uint64_t *p), (on, s, p))               \
  X(GetSemaphoreCounterValueKHR, (VkDevice on, VkSemaphore s, uint64_t *p), (on, s, p))            \
  X(GetQueryPoolResults,                                                                           \
    (VkDevice on, VkQueryPool q, uint32_t first, uint32_t n, size_t size, void *p,                 \
     VkDeviceSize stride, VkQueryResultFlags flags),                                               \
    (on, q, first, n, size, p, stride, flags))                                                     \
  X(AcquireNextImageKHR,                                                                           \
    (VkDevice on, VkSwapchainKHR c, uint64_t ns, VkSemaphore s, VkFence f, uint32_t *p),           \
    (on, c, ns, s, f, p))                                                                          \
  X(AcquireNextImage2KHR, (VkDevice on, const VkAcquireNextImageInfoKHR *p, uint32_t *index),      \
    (on, p, index))                                                                                \
  X(WaitForPresentKHR, (VkDevice on, VkSwapchainKHR c, uint64_t id, uint64_t ns), (on, c, id, ns))

#define DEVICE_CALLS(X)                                                                         \
  X(DestroyDevice) X(GetDeviceQueue) X(GetDeviceQueue2) X(CreateSwapchainKHR)                   \
  X(DestroySwapchainKHR) X(GetSwapchainImagesKHR) X(QueuePresentKHR) X(CreateSemaphore)         \
  X(DestroySemaphore) X(CreateFence) X(DestroyFence) X(ResetFences) X(CreateBuffer)             \
  X(DestroyBuffer) X(GetBufferMemoryRequirements) X(AllocateMemory) X(FreeMemory)               \
  X(BindBufferMemory) X(MapMemory) X(InvalidateMappedMemoryRanges) X(CreateCommandPool)         \
  X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer)     \
  X(EndCommandBuffer) X(CmdPipelineBarrier) X(CmdCopyImageToBuffer) X(CreateImage)              \
  X(DestroyImage) X(GetImageMemoryRequirements) X(BindImageMemory) X(CmdBlitImage)

#undef CreateSemaphore /* a macro in windows.h */
#define MEMBER(name, ...) PFN_vk##name name;

/* Instances and devices are looked up with no lock, since games submit and poll from many threads.
 * So a record is never freed: it is used again once it has no key. */
typedef struct Record {
  struct Record *next;
  _Atomic(void *) key; /* the loader's dispatch table, which an object shares with its children */
} Record;

typedef struct {
  Record record;
  VkInstance handle;
  PFN_vkGetInstanceProcAddr find_next;
  struct {
    INSTANCE_CALLS(MEMBER)
  } vk;
} Instance;

typedef struct Queue {
  struct Queue *next;
  VkQueue handle;
  uint32_t family;
} Queue;

typedef struct Device Device;

typedef struct Swapchain {
  struct Swapchain *next;
  Device *device;
  VkSwapchainKHR handle;
  VkSurfaceKHR surface;
  glitchwatch_frame layout; /* with no pixels */
  VkFormat format;
  bool can_shrink;          /* only the presenting thread changes it */
  char obstacle[160];       /* why it cannot be read, or empty */
  uint32_t image_count;
  VkImage *images;
  /* One for each image: only acquiring an image again proves that its present has waited. */
  VkSemaphore *copied;
  const Queue *queue; /* whose presents have waited for those, unless it has several */
  bool has_several_queues;
} Swapchain;

/* One frame's way from the GPU. It belongs to the presenting thread, and then to the collector. */
typedef struct Copy {
  struct Copy *next; /* among those under way */
  enum { UNUSED, STARTING, SUBMITTED, FAILED } state;
  Swapchain *swapchain;
  Swapchain *retired; /* to be freed after it: their last presents came before it on its queue */
  uint64_t ticket;
  glitchwatch_frame layout; /* with no pixels; smaller than the swapchain's if it is shrunk */
  uint32_t family;
  VkCommandPool pool;
  VkCommandBuffer commands;
  VkFence fence;
  VkBuffer buffer;
  VkDeviceMemory memory;
  VkDeviceSize size;
  void *pixels;
  struct {
    VkImage image;
    VkDeviceMemory memory;
    VkFormat format;
    uint32_t width, height; /* 0 until it can be used */
  } shrunk;
} Copy;

enum { COPIES = 3, MOST_FAMILIES = 32 };

struct Device {
  Record record;
  VkDevice handle;
  VkPhysicalDevice physical;
  VkPhysicalDeviceProperties properties;
  const Instance *instance;
  PFN_vkGetDeviceProcAddr find_next;
  PFN_vkSetDeviceLoaderData set_loader_data;
  struct {
    DEVICE_CALLS(MEMBER)
    WATCHED_CALLS(MEMBER)
  } vk;
  uint32_t copying_families; /* a bit for each queue family that can copy */
  uint32_t drawing_families; /* only these can blit */
  bool is_group;
  atomic_bool is_lost;
  /* Under capture.c's lock. */
  Queue *queues;
  Swapchain *swapchains;
  Swapchain *retired; /* destroyed, though a present may still wait for their semaphores */
  Copy copies[COPIES];
};

/* dispatch.c */

VkResult watch_for_loss(Device *device, VkResult result); /* gives `result` */

/* For the game. `severity` is a glitchwatch_severity. */
EXPORT void glitchwatch_vulkan_report(const char *title, int severity);
EXPORT void glitchwatch_vulkan_await_reports(void);

/* swapchain.c */

VkResult create_swapchain(Device *device, const VkSwapchainCreateInfoKHR *info,
                          const VkAllocationCallbacks *allocator, VkSwapchainKHR *made);
void free_swapchains(Swapchain *first);

/* readback.c */

/* On success, the present must wait for the image's semaphore in place of the game's. */
VkResult copy_start(Copy *copy, const Queue *queue, uint32_t image,
                    const VkPresentInfoKHR *present);
VkResult copy_await(const Copy *copy);
void copy_free(const Device *device, Copy *copy);

/* capture.c */

void add_window(VkSurfaceKHR surface, uintptr_t window);
void remove_window(VkSurfaceKHR surface);
void add_queue(Device *device, VkQueue queue, uint32_t family);
void add_swapchain(Swapchain *swapchain);
void retire_swapchain(Device *device, VkSwapchainKHR handle); /* waits for its copies */
void remove_device(Device *device);
VkResult present_and_copy(Device *device, VkQueue queue, const VkPresentInfoKHR *info);
void finish_stream(bool may_restart);
