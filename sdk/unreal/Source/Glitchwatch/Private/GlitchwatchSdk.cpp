// The C SDK's implementation. Unreal defines GLITCHWATCH_API for this module, which exports it.
#include "CoreMinimal.h"

#if PLATFORM_WINDOWS
#include "Windows/AllowWindowsPlatformTypes.h"
#endif
THIRD_PARTY_INCLUDES_START
#define GLITCHWATCH_IMPLEMENTATION
#include "glitchwatch_ring.h"
THIRD_PARTY_INCLUDES_END
#if PLATFORM_WINDOWS
#include "Windows/HideWindowsPlatformTypes.h"
#endif
