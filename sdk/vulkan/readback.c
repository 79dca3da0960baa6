/* Copies a swapchain's image to memory that the CPU can read, between the game's drawing and its
 * present. The copy goes on the presenting queue: the game holds that queue during the call, and
 * its family owns the image. */
#include "layer.h"

#define TRY(call)                              \
  do {                                         \
    VkResult failure = (call);                 \
    if (failure != VK_SUCCESS) return failure; \
  } while (0)

/* A handle is undefined after a call that has failed, so it is kept only on success. */
#define MAKE(device, call, info, kept)                              \
  do {                                                              \
    __typeof__(kept) made;                                          \
    TRY((device)->vk.call((device)->handle, &(info), NULL, &made)); \
    (kept) = made;                                                  \
  } while (0)

static void free_buffer(const Device *device, Copy *copy) {
  device->vk.DestroyBuffer(device->handle, copy->buffer, NULL);
  device->vk.FreeMemory(device->handle, copy->memory, NULL);
  copy->buffer = VK_NULL_HANDLE, copy->memory = VK_NULL_HANDLE, copy->size = 0;
}

static void free_commands(const Device *device, Copy *copy) {
  device->vk.DestroyCommandPool(device->handle, copy->pool, NULL);
  copy->pool = VK_NULL_HANDLE, copy->commands = NULL;
}

static void free_shrunk(const Device *device, Copy *copy) {
  device->vk.DestroyImage(device->handle, copy->shrunk.image, NULL);
  device->vk.FreeMemory(device->handle, copy->shrunk.memory, NULL);
  copy->shrunk = (__typeof__(copy->shrunk)){0};
}

void copy_free(const Device *device, Copy *copy) {
  free_shrunk(device, copy);
  free_buffer(device, copy);
  free_commands(device, copy);
  device->vk.DestroyFence(device->handle, copy->fence, NULL);
}

static uint32_t choose_memory(const Device *device, uint32_t allowed, VkMemoryPropertyFlags needed,
                              VkMemoryPropertyFlags preferred) {
  VkPhysicalDeviceMemoryProperties memory;
  uint32_t chosen = UINT32_MAX;
  device->instance->vk.GetPhysicalDeviceMemoryProperties(device->physical, &memory);
  for (uint32_t at = 0; at < memory.memoryTypeCount; at++) {
    VkMemoryPropertyFlags flags = memory.memoryTypes[at].propertyFlags;
    if (!(allowed >> at & 1) || (flags & needed) != needed) continue;
    if (flags & preferred) return at;
    if (chosen == UINT32_MAX) chosen = at;
  }
  return chosen;
}

/* Uncached memory is many times slower to read. Every buffer can have some host-visible type. */
static VkResult prepare_buffer(const Device *device, Copy *copy, VkDeviceSize size) {
  if (copy->size >= size) return VK_SUCCESS;
  free_buffer(device, copy);
  const VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = size,
                                     .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  MAKE(device, CreateBuffer, buffer, copy->buffer);
  VkMemoryRequirements needs;
  device->vk.GetBufferMemoryRequirements(device->handle, copy->buffer, &needs);
  const VkMemoryAllocateInfo memory = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .allocationSize = needs.size,
      .memoryTypeIndex = choose_memory(device, needs.memoryTypeBits,
                                       VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
                                       VK_MEMORY_PROPERTY_HOST_CACHED_BIT)};
  MAKE(device, AllocateMemory, memory, copy->memory);
  TRY(device->vk.BindBufferMemory(device->handle, copy->buffer, copy->memory, 0));
  TRY(device->vk.MapMemory(device->handle, copy->memory, 0, VK_WHOLE_SIZE, 0, &copy->pixels));
  copy->size = size;
  return VK_SUCCESS;
}

static bool is_shrunk(const Copy *copy) {
  return copy->layout.height != copy->swapchain->layout.height;
}

/* It has the swapchain's format, so a blit encodes again whatever it decodes. */
static VkResult prepare_shrunk(const Device *device, Copy *copy) {
  const uint32_t width = copy->layout.width, height = copy->layout.height;
  const VkFormat format = copy->swapchain->format;
  if (copy->shrunk.width == width && copy->shrunk.height == height && copy->shrunk.format == format)
    return VK_SUCCESS;
  free_shrunk(device, copy);
  const VkImageCreateInfo image = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .imageType = VK_IMAGE_TYPE_2D,
      .format = format,
      .extent = {width, height, 1},
      .mipLevels = 1,
      .arrayLayers = 1,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  MAKE(device, CreateImage, image, copy->shrunk.image);
  VkMemoryRequirements needs;
  device->vk.GetImageMemoryRequirements(device->handle, copy->shrunk.image, &needs);
  const VkMemoryAllocateInfo memory = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .allocationSize = needs.size,
      .memoryTypeIndex =
          choose_memory(device, needs.memoryTypeBits, 0, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)};
  MAKE(device, AllocateMemory, memory, copy->shrunk.memory);
  TRY(device->vk.BindImageMemory(device->handle, copy->shrunk.image, copy->shrunk.memory, 0));
  copy->shrunk.width = width, copy->shrunk.height = height, copy->shrunk.format = format;
  return VK_SUCCESS;
}

/* A GPU that has no room for the smaller image may still give the whole frame. */
static VkResult prepare_memory(const Device *device, Copy *copy) {
  Swapchain *swapchain = copy->swapchain;
  if (is_shrunk(copy) && prepare_shrunk(device, copy) != VK_SUCCESS) {
    free_shrunk(device, copy);
    swapchain->can_shrink = false, copy->layout = swapchain->layout;
  }
  const VkDeviceSize pixel_bytes = swapchain->format == VK_FORMAT_R16G16B16A16_SFLOAT ? 8 : 4;
  return prepare_buffer(device, copy, pixel_bytes * copy->layout.width * copy->layout.height);
}

static VkResult prepare_commands(const Device *device, Copy *copy, uint32_t family) {
  if (copy->commands && copy->family == family)
    return device->vk.ResetCommandPool(device->handle, copy->pool, 0);
  free_commands(device, copy);
  const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                        .queueFamilyIndex = family};
  MAKE(device, CreateCommandPool, pool, copy->pool);
  const VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = copy->pool,
                                           .commandBufferCount = 1};
  TRY(device->vk.AllocateCommandBuffers(device->handle, &one, &copy->commands));
  copy->family = family;
  /* The loader has not seen it, and the layers below find their device through it. */
  return device->set_loader_data(device->handle, copy->commands);
}

static VkResult prepare_signals(const Device *device, Copy *copy, VkSemaphore *copied) {
  const VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
  const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  if (!*copied) MAKE(device, CreateSemaphore, semaphore, *copied);
  if (copy->fence) return device->vk.ResetFences(device->handle, 1, &copy->fence);
  MAKE(device, CreateFence, fence, copy->fence);
  return VK_SUCCESS;
}

/* `borrow` has made the swapchain's image a source. Gives the smaller image, as a source too. */
static VkImage record_shrinking(const Device *device, const Copy *copy,
                                const VkImageMemoryBarrier *borrow) {
  const VkPipelineStageFlags transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
  const glitchwatch_frame *from = &copy->swapchain->layout, *to = &copy->layout;
  const VkImageBlit whole = {.srcSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                             .srcOffsets[1] = {(int32_t)from->width, (int32_t)from->height, 1},
                             .dstSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                             .dstOffsets[1] = {(int32_t)to->width, (int32_t)to->height, 1}};
  VkImageMemoryBarrier before = *borrow, after = *borrow;
  before.image = after.image = copy->shrunk.image;
  before.oldLayout = VK_IMAGE_LAYOUT_UNDEFINED, before.srcAccessMask = 0;
  before.newLayout = after.oldLayout = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
  before.dstAccessMask = after.srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT;
  device->vk.CmdPipelineBarrier(copy->commands, transfer, transfer, 0, 0, NULL, 0, NULL, 1,
                                &before);
  device->vk.CmdBlitImage(copy->commands, borrow->image, borrow->newLayout, before.image,
                          before.newLayout, 1, &whole, VK_FILTER_LINEAR);
  device->vk.CmdPipelineBarrier(copy->commands, transfer, transfer, 0, 0, NULL, 0, NULL, 1, &after);
  return copy->shrunk.image;
}

static VkResult record(const Device *device, const Copy *copy, VkImage image) {
  const glitchwatch_frame *layout = &copy->layout;
  const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                          .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  const VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = {layout->width, layout->height, 1}};
  const VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                   .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                   .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  const VkImageMemoryBarrier borrow = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                       .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT,
                                       .oldLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
                                       .newLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                                       .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                       .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                       .image = image,
                                       .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  VkImageMemoryBarrier give_back = borrow;
  give_back.srcAccessMask = give_back.dstAccessMask = 0;
  give_back.oldLayout = borrow.newLayout, give_back.newLayout = borrow.oldLayout;
  TRY(device->vk.BeginCommandBuffer(copy->commands, &begin));
  device->vk.CmdPipelineBarrier(copy->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &borrow);
  VkImage read = is_shrunk(copy) ? record_shrinking(device, copy, &borrow) : image;
  device->vk.CmdCopyImageToBuffer(copy->commands, read, borrow.newLayout, copy->buffer, 1, &whole);
  device->vk.CmdPipelineBarrier(copy->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1,
                                &give_back);
  device->vk.CmdPipelineBarrier(copy->commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
  return device->vk.EndCommandBuffer(copy->commands);
}

/* A submit that fails for want of memory leaves the game's semaphores as they were. */
VkResult copy_start(Copy *copy, const Queue *queue, uint32_t image,
                    const VkPresentInfoKHR *present) {
  const Swapchain *swapchain = copy->swapchain;
  const Device *device = swapchain->device;
  TRY(prepare_memory(device, copy));
  TRY(prepare_commands(device, copy, queue->family));
  TRY(prepare_signals(device, copy, &swapchain->copied[image]));
  TRY(record(device, copy, swapchain->images[image]));
  VkPipelineStageFlags stages[present->waitSemaphoreCount + 1];
  for (uint32_t at = 0; at < present->waitSemaphoreCount; at++)
    stages[at] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .waitSemaphoreCount = present->waitSemaphoreCount,
                               .pWaitSemaphores = present->pWaitSemaphores,
                               .pWaitDstStageMask = stages,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &copy->commands,
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &swapchain->copied[image]};
  return device->vk.QueueSubmit(queue->handle, 1, &submit, copy->fence);
}

/* Vulkan promises that the wait ends, if only with the loss of the device. */
VkResult copy_await(const Copy *copy) {
  const Device *device = copy->swapchain->device;
  const VkMappedMemoryRange all = {.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                   .memory = copy->memory,
                                   .size = VK_WHOLE_SIZE};
  VkResult result;
  do result = device->vk.WaitForFences(device->handle, 1, &copy->fence, VK_TRUE, SECOND);
  while (result == VK_TIMEOUT && !device->is_lost);
  TRY(result);
  return device->vk.InvalidateMappedMemoryRanges(device->handle, 1, &all);
}
