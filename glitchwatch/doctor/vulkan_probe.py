"""A program that starts Vulkan as a game does. Its status says whether a layer was loaded."""

import ctypes
import os
import sys

NO_LOADER, NO_DRIVER, NO_LAYER = 10, 11, 12

_INSTANCE_CREATE_INFO = 1


def probe(library_name: str) -> int:
    try:
        vulkan = ctypes.CDLL("libvulkan.so.1")
    except OSError:
        return NO_LOADER
    info = (ctypes.c_uint32 * 16)(_INSTANCE_CREATE_INFO)  # its other fields are all zero
    instance, count = ctypes.c_void_p(), ctypes.c_uint32()
    if vulkan.vkCreateInstance(info, None, ctypes.byref(instance)):
        return NO_DRIVER
    if vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), None) or not count.value:
        return NO_DRIVER
    try:
        ctypes.CDLL(library_name, os.RTLD_NOLOAD)
    except OSError:
        return NO_LAYER
    return 0


if __name__ == "__main__":
    sys.exit(probe(sys.argv[1]))
