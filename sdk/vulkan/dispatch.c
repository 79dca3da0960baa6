/* Takes the layer's place in the loader's chain, and passes the game's calls on. */
#define _GNU_SOURCE
#include "layer.h"

#include <stdlib.h>
#include <string.h>

#ifndef _WIN32
#include <dlfcn.h>

void *system_dlsym(void *library, const char *name) { return dlsym(library, name); }
#endif

/* ---- Records -------------------------------------------------------------------------------- */

typedef _Atomic(Record *) Records;

static Records instances, devices;
static char claimed; /* its address is the key of a record whose object is being made */

static void *key_of(const void *object) { return *(void *const *)object; }

static void *find_record(Records *records, const void *object) {
  Record *each = *records;
  while (each && each->key != key_of(object)) each = each->next;
  return each;
}

static void *claim_record(Records *records, size_t size) {
  for (Record *each = *records; each; each = each->next) {
    void *none = NULL;
    if (atomic_compare_exchange_strong(&each->key, &none, &claimed))
      return memset(each + 1, 0, size - sizeof *each), each;
  }
  Record *made = calloc(1, size);
  if (!made) return NULL;
  made->key = &claimed;
  while (!atomic_compare_exchange_weak(records, &made->next, made)) continue;
  return made;
}

static Instance *instance_of(const void *object) { return find_record(&instances, object); }
static Device *device_of(const void *object) { return find_record(&devices, object); }

/* The loader's two kinds of link start alike. Each layer advances its link for the next. */
static void *find_link(const void *info, VkStructureType type, VkLayerFunction function) {
  const VkLayerDeviceCreateInfo *each = info;
  while (each && (each->sType != type || each->function != function)) each = each->pNext;
  return (void *)each;
}

/* ---- Instances and surfaces ----------------------------------------------------------------- */

static VkResult VKAPI_CALL on_CreateInstance(const VkInstanceCreateInfo *info,
                                             const VkAllocationCallbacks *allocator,
                                             VkInstance *made) {
  VkLayerInstanceCreateInfo *link =
      find_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
  if (!link) return VK_ERROR_INITIALIZATION_FAILED;
  Instance *instance = claim_record(&instances, sizeof *instance);
  if (!instance) return VK_ERROR_OUT_OF_HOST_MEMORY;
  instance->find_next = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  VkResult result =
      ((PFN_vkCreateInstance)instance->find_next(NULL, "vkCreateInstance"))(info, allocator, made);
  if (result == VK_SUCCESS) {
    instance->handle = *made;
#define FIND(name) instance->vk.name = (PFN_vk##name)instance->find_next(*made, "vk" #name);
    INSTANCE_CALLS(FIND)
#undef FIND
  }
  instance->record.key = result == VK_SUCCESS ? key_of(*made) : NULL;
  return result;
}

static void VKAPI_CALL on_DestroyInstance(VkInstance handle,
                                          const VkAllocationCallbacks *allocator) {
  if (!handle) return;
  Instance *instance = instance_of(handle);
  PFN_vkDestroyInstance destroy = instance->vk.DestroyInstance;
  instance->record.key = NULL; /* first, since the next instance may get the same key */
  destroy(handle, allocator);
#ifdef _WIN32 /* where nothing can be sent at exit */
  Record *each = instances;
  while (each && !each->key) each = each->next;
  if (!each) finish_stream(true);
#endif
}

#define ON_CREATE_SURFACE(Kind, window)                                                        \
  static VkResult VKAPI_CALL on_Create##Kind##SurfaceKHR(                                      \
      VkInstance handle, const Vk##Kind##SurfaceCreateInfoKHR *info,                           \
      const VkAllocationCallbacks *allocator, VkSurfaceKHR *made) {                            \
    VkResult result =                                                                          \
        instance_of(handle)->vk.Create##Kind##SurfaceKHR(handle, info, allocator, made);       \
    if (result == VK_SUCCESS) add_window(*made, (uintptr_t)info->window);                      \
    return result;                                                                             \
  }

#ifdef _WIN32
ON_CREATE_SURFACE(Win32, hwnd)
#else
ON_CREATE_SURFACE(Xcb, window)
ON_CREATE_SURFACE(Xlib, window)
#endif

static void VKAPI_CALL on_DestroySurfaceKHR(VkInstance handle, VkSurfaceKHR surface,
                                            const VkAllocationCallbacks *allocator) {
  remove_window(surface);
  instance_of(handle)->vk.DestroySurfaceKHR(handle, surface, allocator);
}

/* ---- Devices -------------------------------------------------------------------------------- */

static uint32_t find_families(const Device *device, VkQueueFlags able) {
  VkQueueFamilyProperties families[MOST_FAMILIES];
  uint32_t count, bits = 0;
  device->instance->vk.GetPhysicalDeviceQueueFamilyProperties(device->physical, &count, NULL);
  if (count > MOST_FAMILIES) count = MOST_FAMILIES;
  device->instance->vk.GetPhysicalDeviceQueueFamilyProperties(device->physical, &count, families);
  for (uint32_t at = 0; at < count; at++)
    if (families[at].queueFlags & able) bits |= 1u << at;
  return bits;
}

static bool is_group(const VkDeviceCreateInfo *info) {
  for (const VkBaseInStructure *each = info->pNext; each; each = each->pNext)
    if (each->sType == VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO)
      return ((const VkDeviceGroupDeviceCreateInfo *)each)->physicalDeviceCount > 1;
  return false;
}

static VkResult VKAPI_CALL on_CreateDevice(VkPhysicalDevice physical,
                                           const VkDeviceCreateInfo *info,
                                           const VkAllocationCallbacks *allocator, VkDevice *made) {
  const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  VkLayerDeviceCreateInfo *link = find_link(info->pNext, type, VK_LAYER_LINK_INFO);
  VkLayerDeviceCreateInfo *callback = find_link(info->pNext, type, VK_LOADER_DATA_CALLBACK);
  const Instance *instance = instance_of(physical);
  if (!link || !callback || !instance) return VK_ERROR_INITIALIZATION_FAILED;
  Device *device = claim_record(&devices, sizeof *device);
  if (!device) return VK_ERROR_OUT_OF_HOST_MEMORY;
  PFN_vkVoidFunction create =
      link->u.pLayerInfo->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
  device->find_next = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  VkResult result = ((PFN_vkCreateDevice)create)(physical, info, allocator, made);
  if (result == VK_SUCCESS) {
    device->handle = *made, device->physical = physical, device->instance = instance;
    device->set_loader_data = callback->u.pfnSetDeviceLoaderData;
    device->copying_families =
        find_families(device, VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT);
    device->drawing_families = find_families(device, VK_QUEUE_GRAPHICS_BIT);
    device->is_group = is_group(info);
    instance->vk.GetPhysicalDeviceProperties(physical, &device->properties);
#define FIND(name, ...) device->vk.name = (PFN_vk##name)device->find_next(*made, "vk" #name);
    DEVICE_CALLS(FIND)
    WATCHED_CALLS(FIND)
#undef FIND
  }
  device->record.key = result == VK_SUCCESS ? key_of(*made) : NULL;
  return result;
}

static void VKAPI_CALL on_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator) {
  if (!handle) return;
  Device *device = device_of(handle);
  PFN_vkDestroyDevice destroy = device->vk.DestroyDevice;
  remove_device(device);
  device->record.key = NULL;
  destroy(handle, allocator);
}

static void VKAPI_CALL on_GetDeviceQueue(VkDevice handle, uint32_t family, uint32_t index,
                                         VkQueue *queue) {
  Device *device = device_of(handle);
  device->vk.GetDeviceQueue(handle, family, index, queue);
  add_queue(device, *queue, family);
}

static void VKAPI_CALL on_GetDeviceQueue2(VkDevice handle, const VkDeviceQueueInfo2 *info,
                                          VkQueue *queue) {
  Device *device = device_of(handle);
  device->vk.GetDeviceQueue2(handle, info, queue);
  add_queue(device, *queue, info->queueFamilyIndex);
}

static VkResult VKAPI_CALL on_CreateSwapchainKHR(VkDevice handle,
                                                 const VkSwapchainCreateInfoKHR *info,
                                                 const VkAllocationCallbacks *allocator,
                                                 VkSwapchainKHR *made) {
  Device *device = device_of(handle);
  return watch_for_loss(device, create_swapchain(device, info, allocator, made));
}

static void VKAPI_CALL on_DestroySwapchainKHR(VkDevice handle, VkSwapchainKHR swapchain,
                                              const VkAllocationCallbacks *allocator) {
  Device *device = device_of(handle);
  retire_swapchain(device, swapchain);
  device->vk.DestroySwapchainKHR(handle, swapchain, allocator);
}

static VkResult VKAPI_CALL on_QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
  Device *device = device_of(queue);
  return watch_for_loss(device, present_and_copy(device, queue, info));
}

/* ---- Reports -------------------------------------------------------------------------------- */

void glitchwatch_vulkan_report(const char *title, int severity) { stream_report(title, severity); }
void glitchwatch_vulkan_await_reports(void) { stream_await_reports(); }

/* Any thread that learns of the loss may abort, so none goes on until the report has been sent. */
VkResult watch_for_loss(Device *device, VkResult result) {
  static Lock lock = NEW_LOCK;
  if (result != VK_ERROR_DEVICE_LOST || device->is_lost) return result;
  take_lock(&lock);
  if (!device->is_lost) {
    stream_report("The GPU device was lost (VK_ERROR_DEVICE_LOST)", GLITCHWATCH_CRITICAL);
    stream_await_reports();
    device->is_lost = true;
  }
  release_lock(&lock);
  return result;
}

#define WATCH(name, parameters, arguments)                    \
  static VkResult VKAPI_CALL on_##name parameters {           \
    Device *device = device_of(on);                           \
    return watch_for_loss(device, device->vk.name arguments); \
  }
WATCHED_CALLS(WATCH)

/* ---- What the loader asks for --------------------------------------------------------------- */

#define OFFER(call, ...) \
  if (!strcmp(name, "vk" #call)) return (PFN_vkVoidFunction)on_##call;

static PFN_vkVoidFunction VKAPI_CALL on_GetDeviceProcAddr(VkDevice handle, const char *name) {
  OFFER(GetDeviceProcAddr)
  const Device *device = handle ? device_of(handle) : NULL;
  PFN_vkVoidFunction next = device ? device->find_next(handle, name) : NULL;
  if (!next) return NULL; /* games take that to mean that the device lacks the extension */
  OFFER(DestroyDevice)
  if (is_switched_off()) return next;
  OFFER(GetDeviceQueue) OFFER(GetDeviceQueue2)
  OFFER(CreateSwapchainKHR) OFFER(DestroySwapchainKHR) OFFER(QueuePresentKHR)
  WATCHED_CALLS(OFFER)
  return next;
}

static PFN_vkVoidFunction VKAPI_CALL on_GetInstanceProcAddr(VkInstance handle, const char *name) {
  OFFER(GetInstanceProcAddr) OFFER(GetDeviceProcAddr)
  OFFER(CreateInstance) OFFER(DestroyInstance) OFFER(CreateDevice)
  const Instance *instance = handle ? instance_of(handle) : NULL;
  PFN_vkVoidFunction next = instance ? instance->find_next(handle, name) : NULL;
  if (!next) return NULL;
  OFFER(DestroySurfaceKHR)
  SURFACE_CALLS(OFFER)
  return next;
}

EXPORT VkResult VKAPI_CALL glitchwatch_vulkan_negotiate(VkNegotiateLayerInterface *loader) {
  if (loader->loaderLayerInterfaceVersion < 2) return VK_ERROR_INITIALIZATION_FAILED;
  /* The loader unloads a layer with its instance, and this one's threads live on. */
#ifdef _WIN32
  HMODULE self;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     &claimed, &self);
#else
  Dl_info self;
  if (dladdr(&claimed, &self)) dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
  loader->loaderLayerInterfaceVersion = 2;
  loader->pfnGetInstanceProcAddr = on_GetInstanceProcAddr;
  loader->pfnGetDeviceProcAddr = on_GetDeviceProcAddr;
  loader->pfnGetPhysicalDeviceProcAddr = NULL;
  return VK_SUCCESS;
}
