/* Makes a game's swapchain readable, and says why if it cannot be. */
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_like_srgb(VkColorSpaceKHR space) {
  return space == VK_COLOR_SPACE_SRGB_NONLINEAR_KHR || space == VK_COLOR_SPACE_PASS_THROUGH_EXT ||
         space == VK_COLOR_SPACE_BT709_NONLINEAR_EXT ||
         space == VK_COLOR_SPACE_DISPLAY_P3_NONLINEAR_EXT ||
         space == VK_COLOR_SPACE_ADOBERGB_NONLINEAR_EXT;
}

/* 0 if the protocol has no such format. */
static glitchwatch_format format_of(VkFormat format, VkColorSpaceKHR space) {
  const bool is_plain = is_like_srgb(space), is_pq = space == VK_COLOR_SPACE_HDR10_ST2084_EXT;
  switch (format) {
    case VK_FORMAT_B8G8R8A8_UNORM:
    case VK_FORMAT_B8G8R8A8_SRGB:
      return is_plain ? GLITCHWATCH_BGRA : 0;
    case VK_FORMAT_R8G8B8A8_UNORM:
    case VK_FORMAT_R8G8B8A8_SRGB:
    case VK_FORMAT_A8B8G8R8_UNORM_PACK32:
    case VK_FORMAT_A8B8G8R8_SRGB_PACK32:
      return is_plain ? GLITCHWATCH_RGBA : 0;
    case VK_FORMAT_A2B10G10R10_UNORM_PACK32:
      return is_plain ? GLITCHWATCH_RGB10A2 : is_pq ? GLITCHWATCH_RGB10A2_PQ : 0;
    case VK_FORMAT_A2R10G10B10_UNORM_PACK32:
      return is_plain ? GLITCHWATCH_BGR10A2 : is_pq ? GLITCHWATCH_BGR10A2_PQ : 0;
    case VK_FORMAT_R16G16B16A16_SFLOAT:
      if (space == VK_COLOR_SPACE_EXTENDED_SRGB_LINEAR_EXT) return GLITCHWATCH_RGBA16F_SCRGB;
      return space == VK_COLOR_SPACE_BT709_LINEAR_EXT ? GLITCHWATCH_RGBA16F : 0;
    default:
      return 0;
  }
}

static const char *find_obstacle(const Device *device, const VkSwapchainCreateInfoKHR *info) {
  VkSurfaceCapabilitiesKHR surface;
  if (info->flags & VK_SWAPCHAIN_CREATE_PROTECTED_BIT_KHR) return "its images are protected";
  if (device->is_group) return "it draws with a group of GPUs";
  if (info->presentMode == VK_PRESENT_MODE_SHARED_DEMAND_REFRESH_KHR ||
      info->presentMode == VK_PRESENT_MODE_SHARED_CONTINUOUS_REFRESH_KHR)
    return "it draws straight to the screen, in a shared present mode";
  if (device->instance->vk.GetPhysicalDeviceSurfaceCapabilitiesKHR(device->physical, info->surface,
                                                                   &surface) != VK_SUCCESS ||
      !(surface.supportedUsageFlags & VK_IMAGE_USAGE_TRANSFER_SRC_BIT))
    return "its driver allows no copy from the window's images";
  return "";
}

static bool can_blit(const Device *device, VkFormat format) {
  const VkFormatFeatureFlags needed = VK_FORMAT_FEATURE_BLIT_SRC_BIT |
                                      VK_FORMAT_FEATURE_BLIT_DST_BIT |
                                      VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
  VkFormatProperties found;
  device->instance->vk.GetPhysicalDeviceFormatProperties(device->physical, format, &found);
  return (found.optimalTilingFeatures & needed) == needed;
}

static void describe(Swapchain *swapchain, const VkSwapchainCreateInfoKHR *info) {
  glitchwatch_frame *layout = &swapchain->layout;
  swapchain->surface = info->surface;
  layout->width = info->imageExtent.width, layout->height = info->imageExtent.height;
  layout->format = format_of(info->imageFormat, info->imageColorSpace);
  swapchain->format = info->imageFormat;
  swapchain->can_shrink = layout->format && can_blit(swapchain->device, info->imageFormat);
  if (layout->format)
    snprintf(swapchain->obstacle, sizeof swapchain->obstacle, "%s",
             find_obstacle(swapchain->device, info));
  else
    snprintf(swapchain->obstacle, sizeof swapchain->obstacle,
             "it presents VkFormat %d in VkColorSpaceKHR %d, and not 8-bit, 10-bit, HDR10 or scRGB",
             (int)info->imageFormat, (int)info->imageColorSpace);
}

static bool find_images(Swapchain *swapchain) {
  const Device *device = swapchain->device;
  uint32_t count;
  if (device->vk.GetSwapchainImagesKHR(device->handle, swapchain->handle, &count, NULL) ||
      !(swapchain->images = calloc(count, sizeof *swapchain->images)) ||
      !(swapchain->copied = calloc(count, sizeof *swapchain->copied)) ||
      device->vk.GetSwapchainImagesKHR(device->handle, swapchain->handle, &count,
                                       swapchain->images))
    return false;
  swapchain->image_count = count;
  return true;
}

static VkResult create_readable(Swapchain *swapchain, const VkSwapchainCreateInfoKHR *info,
                                const VkAllocationCallbacks *allocator, VkSwapchainKHR *made) {
  const Device *device = swapchain->device;
  VkSwapchainCreateInfoKHR ours = *info;
  ours.imageUsage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  ours.clipped = VK_FALSE; /* or what another window covers may be left undrawn */
  VkResult result = device->vk.CreateSwapchainKHR(device->handle, &ours, allocator, made);
  if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST ||
      result == VK_ERROR_SURFACE_LOST_KHR || result == VK_ERROR_NATIVE_WINDOW_IN_USE_KHR ||
      result == VK_ERROR_OUT_OF_DATE_KHR)
    return result;
  snprintf(swapchain->obstacle, sizeof swapchain->obstacle,
           "its driver refused a swapchain that can be copied (VkResult %d)", (int)result);
  ours = *info;
  ours.oldSwapchain = VK_NULL_HANDLE; /* the failed call has retired it */
  return device->vk.CreateSwapchainKHR(device->handle, &ours, allocator, made);
}

VkResult create_swapchain(Device *device, const VkSwapchainCreateInfoKHR *info,
                          const VkAllocationCallbacks *allocator, VkSwapchainKHR *made) {
  Swapchain *swapchain = calloc(1, sizeof *swapchain);
  if (!swapchain) return device->vk.CreateSwapchainKHR(device->handle, info, allocator, made);
  swapchain->device = device;
  describe(swapchain, info);
  VkResult result = *swapchain->obstacle
                        ? device->vk.CreateSwapchainKHR(device->handle, info, allocator, made)
                        : create_readable(swapchain, info, allocator, made);
  if (result != VK_SUCCESS) {
    free(swapchain);
    return result;
  }
  swapchain->handle = *made;
  if (!*swapchain->obstacle && !find_images(swapchain))
    snprintf(swapchain->obstacle, sizeof swapchain->obstacle, "memory has run out");
  add_swapchain(swapchain);
  return result;
}

void free_swapchains(Swapchain *first) {
  for (Swapchain *each = first, *next; each; each = next) {
    for (uint32_t at = 0; at < each->image_count; at++)
      each->device->vk.DestroySemaphore(each->device->handle, each->copied[at], NULL);
    next = each->next;
    free(each->images);
    free(each->copied);
    free(each);
  }
}
