#pragma once

#include "CoreMinimal.h"
#include "RHIGPUReadback.h"
#include "glitchwatch_ring.h"

/** Reads back buffers off the GPU, on any RHI, and never waits. It belongs to the render thread. */
class FGlitchwatchReader {
public:
  explicit FGlitchwatchReader(glitchwatch_client* Client) { glitchwatch_ring_init(&Ring, Client); }

  /** Sends the copies that have ended. */
  void Collect();

  /** Starts a copy, if a frame is due. Gives why frames cannot be read, or null. */
  const char* Read(FRHITexture& BackBuffer, bool bIsHdr);

  /** Gives up the copies under way, and frees the buffers. */
  void Release();

private:
  struct FSlot {
    TUniquePtr<FRHIGPUTextureReadback> Readback;
    FIntPoint Size = FIntPoint::ZeroValue;
    EPixelFormat PixelFormat = PF_Unknown;
    glitchwatch_format Format = GLITCHWATCH_BGRA;
  };

  glitchwatch_ring Ring;
  FSlot Slots[GLITCHWATCH_RING_SLOTS];
  bool bCannotLock = false;
};
