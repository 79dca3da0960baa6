/* Puts the layer's DLL between the Vulkan game and Wine's Vulkan, which itself loads no layers.
 * It is linked into the game, and makes the calls of Khronos' loader. */
#define VK_USE_PLATFORM_WIN32_KHR
#include <vulkan/vulkan.h>
#include <vulkan/vk_layer.h>

static VkNegotiateLayerInterface layer = {.sType = LAYER_NEGOTIATE_INTERFACE_STRUCT,
                                          .loaderLayerInterfaceVersion = 2};
static VkInstance instance;
static VkDevice device;

#define ON_INSTANCE(name) ((PFN_##name)layer.pfnGetInstanceProcAddr(instance, #name))
#define ON_DEVICE(name) ((PFN_##name)layer.pfnGetDeviceProcAddr(device, #name))

typedef const VkAllocationCallbacks *Allocator;

static VkResult set_loader_data(VkDevice on, void *object) { return VK_SUCCESS; }

VkResult vkCreateInstance(const VkInstanceCreateInfo *info, Allocator allocator, VkInstance *made) {
  HMODULE library = LoadLibraryA("glitchwatch-vulkan.dll");
  ((PFN_vkNegotiateLoaderLayerInterfaceVersion)GetProcAddress(
      library, "glitchwatch_vulkan_negotiate"))(&layer);
  FreeLibrary(library); /* the loader does this later, and the layer must outlast it */
  VkLayerInstanceLink next = {.pfnNextGetInstanceProcAddr = vkGetInstanceProcAddr};
  VkLayerInstanceCreateInfo link = {VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO,
                                    .u.pLayerInfo = &next};
  VkInstanceCreateInfo linked = *info;
  linked.pNext = &link, instance = NULL;
  VkResult result = ON_INSTANCE(vkCreateInstance)(&linked, allocator, made);
  instance = *made;
  return result;
}

VkResult vkCreateDevice(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info, Allocator allocator,
                        VkDevice *made) {
  const VkStructureType type = VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  VkLayerDeviceLink next = {NULL, vkGetInstanceProcAddr, vkGetDeviceProcAddr};
  VkLayerDeviceCreateInfo callback = {type, NULL, VK_LOADER_DATA_CALLBACK,
                                      .u.pfnSetDeviceLoaderData = set_loader_data};
  VkLayerDeviceCreateInfo link = {type, &callback, VK_LAYER_LINK_INFO, .u.pLayerInfo = &next};
  VkDeviceCreateInfo linked = *info;
  linked.pNext = &link;
  VkResult result = ON_INSTANCE(vkCreateDevice)(gpu, &linked, allocator, made);
  device = *made;
  return result;
}

void vkDestroyInstance(VkInstance on, Allocator allocator) {
  ON_INSTANCE(vkDestroyInstance)(on, allocator);
}

VkResult vkCreateWin32SurfaceKHR(VkInstance on, const VkWin32SurfaceCreateInfoKHR *info,
                                 Allocator allocator, VkSurfaceKHR *made) {
  return ON_INSTANCE(vkCreateWin32SurfaceKHR)(on, info, allocator, made);
}

void vkDestroySurfaceKHR(VkInstance on, VkSurfaceKHR surface, Allocator allocator) {
  ON_INSTANCE(vkDestroySurfaceKHR)(on, surface, allocator);
}

void vkDestroyDevice(VkDevice on, Allocator allocator) { ON_DEVICE(vkDestroyDevice)(on, allocator); }

void vkGetDeviceQueue(VkDevice on, uint32_t family, uint32_t index, VkQueue *queue) {
  ON_DEVICE(vkGetDeviceQueue)(on, family, index, queue);
}

VkResult vkCreateSwapchainKHR(VkDevice on, const VkSwapchainCreateInfoKHR *info,
                              Allocator allocator, VkSwapchainKHR *made) {
  return ON_DEVICE(vkCreateSwapchainKHR)(on, info, allocator, made);
}

void vkDestroySwapchainKHR(VkDevice on, VkSwapchainKHR swapchain, Allocator allocator) {
  ON_DEVICE(vkDestroySwapchainKHR)(on, swapchain, allocator);
}

VkResult vkQueuePresentKHR(VkQueue queue, const VkPresentInfoKHR *info) {
  return ON_DEVICE(vkQueuePresentKHR)(queue, info);
}
