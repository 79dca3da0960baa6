#include "GlitchwatchReader.h"

#include "Misc/EngineVersionComparison.h"
#include "RHICommandList.h"

namespace {

// As Slate left the back buffer.
#if UE_VERSION_OLDER_THAN(5, 8, 0)
constexpr ERHIAccess SlateAccess = ERHIAccess::SRVMask;
#else
constexpr ERHIAccess SlateAccess = ERHIAccess::Present;
#endif

bool ChooseFormat(EPixelFormat From, bool bIsHdr, glitchwatch_format& To) {
  if (From == PF_B8G8R8A8) To = GLITCHWATCH_BGRA;
  else if (From == PF_R8G8B8A8) To = GLITCHWATCH_RGBA;
  else if (From == PF_A2B10G10R10) To = bIsHdr ? GLITCHWATCH_RGB10A2_PQ : GLITCHWATCH_RGB10A2;
  else if (From == PF_FloatRGBA) To = bIsHdr ? GLITCHWATCH_RGBA16F_SCRGB : GLITCHWATCH_RGBA16F;
  else return false;
  return true;
}

}  // namespace

void FGlitchwatchReader::Collect() {
  for (int At = glitchwatch_ring_oldest(&Ring); At >= 0; At = glitchwatch_ring_oldest(&Ring)) {
    FSlot& Slot = Slots[At];
    if (!Slot.Readback->IsReady()) return;
    int32 PitchInPixels = 0;
    glitchwatch_frame Frame = {};
    Frame.pixels = Slot.Readback->Lock(PitchInPixels);
    Frame.width = static_cast<uint32>(Slot.Size.X);
    Frame.height = static_cast<uint32>(Slot.Size.Y);
    Frame.stride_bytes =
        static_cast<uint32>(PitchInPixels * GPixelFormats[Slot.PixelFormat].BlockBytes);
    Frame.format = Slot.Format;
    bCannotLock = !Frame.pixels;
    glitchwatch_ring_finish(&Ring, bCannotLock ? nullptr : &Frame);
    if (!bCannotLock) Slot.Readback->Unlock();
  }
}

const char* FGlitchwatchReader::Read(FRHITexture& BackBuffer, bool bIsHdr) {
  glitchwatch_format Format = GLITCHWATCH_BGRA;
  if (!ChooseFormat(BackBuffer.GetFormat(), bIsHdr, Format))
    return "its back buffer has an unknown format. Set r.DefaultBackBufferPixelFormat to 0 or 4";
  if (const int At = glitchwatch_ring_start(&Ring); At >= 0) {
    FSlot& Slot = Slots[At];
    // A readback keeps the size and format of its first copy.
    if (Slot.Size != BackBuffer.GetSizeXY() || Slot.PixelFormat != BackBuffer.GetFormat())
      Slot.Readback = MakeUnique<FRHIGPUTextureReadback>(TEXT("Glitchwatch"));
    Slot.Size = BackBuffer.GetSizeXY();
    Slot.PixelFormat = BackBuffer.GetFormat();
    Slot.Format = Format;
    FRHICommandListImmediate& Commands = FRHICommandListExecutor::GetImmediateCommandList();
    Commands.Transition(FRHITransitionInfo(&BackBuffer, ERHIAccess::Unknown, ERHIAccess::CopySrc));
    Slot.Readback->EnqueueCopy(Commands, &BackBuffer);
    Commands.Transition(FRHITransitionInfo(&BackBuffer, ERHIAccess::CopySrc, SlateAccess));
  }
  return bCannotLock ? "its frames cannot be read from the GPU. Try another RHI, such as -d3d12"
                     : nullptr;
}

void FGlitchwatchReader::Release() {
  while (glitchwatch_ring_oldest(&Ring) >= 0) glitchwatch_ring_finish(&Ring, nullptr);
  for (FSlot& Slot : Slots) Slot = FSlot();
}
