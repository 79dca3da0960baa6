// A game on the fake engine, which obeys one order a line and answers each with a line. Its picture
// is red at the top left, and elsewhere (64, 128, the frame's number), which the camera's x repeats.
#include <iostream>

#include "GlitchwatchLibrary.h"
#include "glitchwatch.h"

IModuleInterface* InitializeGlitchwatch();
bool GIsGPUCrashed = false;
static std::u16string CommandLine;

FTCHARToUTF8::FTCHARToUTF8(const TCHAR* From) {
  for (; *From; From++)  // enough for Latin letters
    if (*From < 0x80) Data += char(*From);
    else Data += {char(0xc0 | *From >> 6), char(0x80 | (*From & 0x3f))};
}

std::u16string Widen(const char* Text) { return {Text, Text + strlen(Text)}; }

void WriteLog(const char* Level, const TCHAR* Format, const TCHAR* Text) {
  std::u16string Line = Format;
  if (size_t At = Line.find(u"%s"); At != Line.npos) Line.replace(At, 2, Text);
  std::cerr << Level << ": " << TCHAR_TO_UTF8(Line.c_str()) << std::endl;
}

FString FPlatformMisc::GetEnvironmentVariable(const TCHAR* Name) {
  const char* Value = getenv(TCHAR_TO_UTF8(Name));
  return UTF8_TO_TCHAR(Value ? Value : "");
}

const TCHAR* FCommandLine::Get() { return CommandLine.c_str(); }

bool FParse::Param(const TCHAR* Line, const TCHAR* Name) {
  return std::u16string(Line).find(u"-" + std::u16string(Name) + u" ") != std::u16string::npos;
}

void FlushRenderingCommands() {
  for (auto& Command : RenderCommands) Command(FRHICommandListExecutor::GetImmediateCommandList());
  RenderCommands.clear();
}

constexpr int32 Padding = 7;  // pixels, after each row of a staging texture

void FRHIGPUTextureReadback::EnqueueCopy(FRHICommandList&, FRHITexture* Source) {
  assert(Source->Access == ERHIAccess::CopySrc && !bIsLocked);
  if (Staging.Format == PF_Unknown) Staging = *Source;
  assert(!(Staging.Size != Source->Size) && Staging.Format == Source->Format);
  const int32 Bytes = GPixelFormats[Source->Format].BlockBytes, Row = Source->Size.X * Bytes;
  Staging.Pixels.assign((Row + Padding * Bytes) * Source->Size.Y, 0);
  for (int32 Y = 0; Y < Source->Size.Y; Y++)
    memcpy(&Staging.Pixels[Y * (Row + Padding * Bytes)], &Source->Pixels[Y * Row], Row);
  ReadyAt = GpuFrame + 2;
}

void* FRHIGPUTextureReadback::Lock(int32& OutRowPitchInPixels, int32*) {
  assert(IsReady() && !bIsLocked);  // the real one would stall
  bIsLocked = true, OutRowPitchInPixels = Staging.Size.X + Padding;
  return Staging.Pixels.data();
}

static void Present(SWindow& Window, FIntPoint Size, EPixelFormat Format, uint8 Number) {
  const ERHIAccess Access = UE_VERSION_OLDER_THAN(5, 8, 0) ? ERHIAccess::SRVMask : ERHIAccess::Present;
  FRHITexture Back = {Size, Format, Access, {0, 0, 255, 255}};
  while (Back.Pixels.size() < size_t(Size.X * Size.Y * GPixelFormats[Format].BlockBytes))
    Back.Pixels.insert(Back.Pixels.end(), {Number, 128, 64, 255});
#if UE_VERSION_OLDER_THAN(5, 8, 0)
  FTextureRHIRef Given = {&Back};
#else
  ISlateViewportProvider Given = {&Back};
#endif
  FSlateApplication::Get().GetRenderer()->OnBackBufferReadyToPresent().Broadcast(Window, Given);
  assert(Back.Access == Access);
}

int main(int Count, char** Words) {
  for (int At = 1; At < Count; At++) CommandLine += Widen(Words[At]) + u" ";
  GIsEditor = FParse::Param(FCommandLine::Get(), u"editor");
  std::unique_ptr<IModuleInterface> Module(InitializeGlitchwatch());
  Module->StartupModule();
  FTSTicker::GetCoreTicker().Tick(0);  // before there is an engine

  SWindow Window, Tooltip;
  APlayerController Player = {};
  UWorld World = {&Player};
  UGameViewportClient Viewport = {&Window, &World};
  UEngine Engine = {{&Viewport}};
  GEngine = &Engine;
  FIntPoint Size = {40, 30};
  EPixelFormat Format = PF_B8G8R8A8;
  for (std::string Order; std::getline(std::cin, Order);) {
    if (Order == "draw") {
      Player.Place = {double(++GpuFrame), 1.5, -2};
      FTSTicker::GetCoreTicker().Tick(0);
      Present(Tooltip, {9, 9}, PF_B8G8R8A8, 0);
      Present(Window, Size, Format, uint8(GpuFrame));
    }
    if (Order == "resize") Size = {51, 20};
    if (Order == "hdr") Format = PF_A2B10G10R10, Window.bHdr = true;
    if (Order == "grey") Format = PF_G8;
    if (Order == "minimise") Window.bMinimised = true;
    if (Order == "pause") World.bPaused = true;
    if (Order == "load") FCoreUObjectDelegates::PreLoadMap.Broadcast(u"/Game/Docks");
    if (Order == "loaded") FCoreUObjectDelegates::PostLoadMapWithWorld.Broadcast(&World);
    if (Order == "tell") {
      UGlitchwatchLibrary::SetState(EGlitchwatchState::Cutscene);
      UGlitchwatchLibrary::SetContext(u"quest", u"Épée");
      UGlitchwatchLibrary::Mark(u"checkpoint");
      UGlitchwatchLibrary::Report(u"No floor", EGlitchwatchSeverity::High);
    }
    if (Order == "crash") {
      GIsGPUCrashed = true;
      FCoreDelegates::OnHandleSystemError.Broadcast();
      _Exit(3);
    }
    std::cout << glitchwatch_connected(UGlitchwatchLibrary::GetClient()) << std::endl;
  }
  FCoreDelegates::OnEnginePreExit.Broadcast();
  assert(LiveReadbacks == 0);  // the RHI goes next
  assert(!FSlateApplication::Get().GetRenderer()->OnBackBufferReadyToPresent().IsBound());
  Module->ShutdownModule();
  assert(!FCoreUObjectDelegates::PreLoadMap.IsBound() && !UGlitchwatchLibrary::GetClient());
}
