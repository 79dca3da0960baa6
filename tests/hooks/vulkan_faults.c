/* A Vulkan layer that goes below ours, and fails as a driver may and lavapipe never does. The
 * variable FAULT says how, at each call. It serves one instance and one device. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vk_layer.h>

#define NEXT(name) ((PFN_##name)next_for_device(device, #name))
#define OFFER(call) \
  if (!strcmp(name, "vk" #call)) return (PFN_vkVoidFunction)call;

static PFN_vkGetInstanceProcAddr next_for_instance;
static PFN_vkGetDeviceProcAddr next_for_device;
static PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR next_capabilities;
static VkInstance instance;
static VkDevice device;

static int is_fault(const char *name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }

static void *find_link(const void *info, VkStructureType type) {
  const VkLayerDeviceCreateInfo *each = info;
  while (each->sType != type || each->function != VK_LAYER_LINK_INFO) each = each->pNext;
  return (void *)each;
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info, void *allocator, VkInstance *made) {
  VkLayerInstanceCreateInfo *link = find_link(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  next_for_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  VkResult result =
      ((PFN_vkCreateInstance)next_for_instance(NULL, "vkCreateInstance"))(info, allocator, made);
  instance = *made;
  next_capabilities = (void *)next_for_instance(*made, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR");
  return result;
}

static VkResult CreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info, void *allocator,
                             VkDevice *made) {
  VkLayerDeviceCreateInfo *link = find_link(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  next_for_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  VkResult result =
      ((PFN_vkCreateDevice)next_for_instance(instance, "vkCreateDevice"))(gpu, info, allocator,
                                                                          made);
  device = *made;
  return result;
}

static VkResult GetPhysicalDeviceSurfaceCapabilitiesKHR(VkPhysicalDevice gpu, VkSurfaceKHR surface,
                                                        VkSurfaceCapabilitiesKHR *found) {
  VkResult result = next_capabilities(gpu, surface, found);
  if (is_fault("no_usage")) found->supportedUsageFlags &= ~VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  return result;
}

static VkResult CreateSwapchainKHR(VkDevice on, const VkSwapchainCreateInfoKHR *info,
                                   void *allocator, VkSwapchainKHR *made) {
  if (is_fault("no_swapchain") && info->imageUsage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT)
    return VK_ERROR_INITIALIZATION_FAILED;
  return NEXT(vkCreateSwapchainKHR)(on, info, allocator, made);
}

static VkResult AllocateMemory(VkDevice on, const VkMemoryAllocateInfo *info, void *allocator,
                               VkDeviceMemory *made) {
  if (is_fault("no_memory")) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return NEXT(vkAllocateMemory)(on, info, allocator, made);
}

/* The game makes no image of its own. */
static VkResult CreateImage(VkDevice on, const VkImageCreateInfo *info, void *allocator,
                            VkImage *made) {
  if (is_fault("no_image")) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return NEXT(vkCreateImage)(on, info, allocator, made);
}

/* The game has one thread, so a wait on any other is our layer's. */
static VkResult WaitForFences(VkDevice on, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout_ns) {
  const int is_game = gettid() == getpid();
  if (is_fault(is_game ? "lost_in_wait" : "lost_in_copy")) return VK_ERROR_DEVICE_LOST;
  while (!is_game && is_fault("slow_copy")) usleep(1000);
  return NEXT(vkWaitForFences)(on, count, fences, all, timeout_ns);
}

static VkResult QueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
  if (is_fault("lost_in_present")) return VK_ERROR_DEVICE_LOST;
  return NEXT(vkQueuePresentKHR)(queue, info);
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice on, const char *name) {
  OFFER(GetDeviceProcAddr) OFFER(CreateSwapchainKHR) OFFER(AllocateMemory)
  OFFER(WaitForFences) OFFER(QueuePresentKHR) OFFER(CreateImage)
  return next_for_device(on, name);
}

static PFN_vkVoidFunction GetInstanceProcAddr(VkInstance on, const char *name) {
  OFFER(GetInstanceProcAddr) OFFER(CreateInstance) OFFER(CreateDevice)
  OFFER(GetPhysicalDeviceSurfaceCapabilitiesKHR)
  return next_for_instance ? next_for_instance(on, name) : NULL;
}

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *loader) {
  loader->pfnGetInstanceProcAddr = GetInstanceProcAddr;
  loader->pfnGetDeviceProcAddr = GetDeviceProcAddr;
  return VK_SUCCESS;
}
