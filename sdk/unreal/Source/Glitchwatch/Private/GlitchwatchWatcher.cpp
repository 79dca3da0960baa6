#include "GlitchwatchWatcher.h"

#include "Engine/Engine.h"
#include "Engine/GameViewportClient.h"
#include "Engine/World.h"
#include "Framework/Application/SlateApplication.h"
#include "GameFramework/PlayerController.h"
#include "Misc/CoreDelegates.h"
#include "Rendering/SlateRenderer.h"
#include "RenderingThread.h"
#include "UObject/UObjectGlobals.h"
#include "Widgets/SWindow.h"
#if !UE_VERSION_OLDER_THAN(5, 8, 0)
#include "Slate/SlateViewportProvider.h"
#endif

extern CORE_API bool GIsGPUCrashed;  // no header declares it

DEFINE_LOG_CATEGORY(LogGlitchwatch);

namespace {

std::atomic<FGlitchwatchWatcher*> Current{nullptr};

FSlateRenderer* FindRenderer() {
  return FSlateApplication::IsInitialized() ? FSlateApplication::Get().GetRenderer() : nullptr;
}

}  // namespace

FGlitchwatchWatcher::FGlitchwatchWatcher(glitchwatch_client* InClient)
    : Client(InClient), Reader(InClient) {
  Ticker = FTSTicker::GetCoreTicker().AddTicker(
      FTickerDelegate::CreateRaw(this, &FGlitchwatchWatcher::Tick));
  FCoreUObjectDelegates::PreLoadMap.AddRaw(this, &FGlitchwatchWatcher::OnLoading);
  FCoreUObjectDelegates::PostLoadMapWithWorld.AddRaw(this, &FGlitchwatchWatcher::OnLoaded);
  FCoreDelegates::OnHandleSystemError.AddRaw(this, &FGlitchwatchWatcher::OnCrash);
  // Modules shut down after the RHI, which is too late to free its buffers.
  FCoreDelegates::OnEnginePreExit.AddRaw(this, &FGlitchwatchWatcher::StopReading);
  Current = this;
}

FGlitchwatchWatcher::~FGlitchwatchWatcher() {
  Current = nullptr;
  StopReading();
  FCoreUObjectDelegates::PreLoadMap.RemoveAll(this);
  FCoreUObjectDelegates::PostLoadMapWithWorld.RemoveAll(this);
  FCoreDelegates::OnHandleSystemError.RemoveAll(this);
  FCoreDelegates::OnEnginePreExit.RemoveAll(this);
  glitchwatch_close(Client);
}

FGlitchwatchWatcher* FGlitchwatchWatcher::Get() { return Current; }

bool FGlitchwatchWatcher::Tick(float) {
  UGameViewportClient* Viewport = GEngine ? GEngine->GameViewport.Get() : nullptr;
  const TSharedPtr<SWindow> Window = Viewport ? Viewport->GetWindow() : nullptr;
  if (FSlateRenderer* Renderer = bIsReading ? nullptr : FindRenderer()) {
    FlushRenderingCommands();  // the render thread walks this list
    Renderer->OnBackBufferReadyToPresent().AddRaw(this, &FGlitchwatchWatcher::OnPresent);
    bIsReading = true;
  }
  SendStatus(Window.Get());
  bIsHdr = Window.IsValid() && Window->GetIsHDR();
  GameWindow = Window.Get();
  if (glitchwatch_connected(Client)) DescribeWorld(Viewport ? Viewport->GetWorld() : nullptr);
  return true;
}

void FGlitchwatchWatcher::DescribeWorld(UWorld* World) {
  const bool bWorldIsPaused = World && World->IsPaused();
  if (bIsPaused.exchange(bWorldIsPaused) != bWorldIsPaused) SendState();
  if (APlayerController* Player = World ? World->GetFirstPlayerController() : nullptr) {
    FVector Place;
    FRotator Facing;
    Player->GetPlayerViewPoint(Place, Facing);
    const double Camera[] = {Place.X, Place.Y, Place.Z};
    glitchwatch_set_numbers(Client, "camera", Camera, 3);
  }
}

void FGlitchwatchWatcher::SendStatus(const SWindow* Window) {
  const char* Cause = Obstacle;
  if (Cause && Cause != LoggedObstacle) {
    UE_LOG(LogGlitchwatch, Warning, TEXT("No frames are sent: %s."), UTF8_TO_TCHAR(Cause));
  }
  LoggedObstacle = Cause;
  if (!Window) glitchwatch_set_status(Client, GLITCHWATCH_HIDDEN, "it has no game window");
  else if (Window->IsWindowMinimized())
    glitchwatch_set_status(Client, GLITCHWATCH_HIDDEN, "its window is minimised");
  else glitchwatch_set_status(Client, Cause ? GLITCHWATCH_DOWN : GLITCHWATCH_LIVE, Cause);
}

void FGlitchwatchWatcher::SetState(glitchwatch_state State) {
  GameState = State;
  SendState();
}

void FGlitchwatchWatcher::SendState() {
  glitchwatch_state State = GameState;
  if (State == GLITCHWATCH_PLAYING && bIsPaused) State = GLITCHWATCH_PAUSED;
  glitchwatch_set_state(Client, bIsLoading ? GLITCHWATCH_LOADING : State);
}

void FGlitchwatchWatcher::OnLoading(const FString&) {
  bIsLoading = true;
  SendState();
}

// The world is null if the load failed.
void FGlitchwatchWatcher::OnLoaded(UWorld* World) {
  if (World) glitchwatch_set_text(Client, "level", TCHAR_TO_UTF8(*World->GetMapName()));
  bIsLoading = false;
  SendState();
}

void FGlitchwatchWatcher::OnCrash() {
  if (GIsGPUCrashed)
    glitchwatch_report(Client, "The GPU crashed or was removed", GLITCHWATCH_CRITICAL);
  glitchwatch_await_reports(Client);
}

void FGlitchwatchWatcher::StopReading() {
  if (Ticker.IsValid()) FTSTicker::GetCoreTicker().RemoveTicker(Ticker);
  Ticker.Reset();
  if (!bIsReading) return;
  bIsReading = false;
  GameWindow = nullptr;
  glitchwatch_set_status(Client, GLITCHWATCH_HIDDEN, "it is closing");
  ENQUEUE_RENDER_COMMAND(GlitchwatchStop)([this](FRHICommandListImmediate&) {
    Reader.Collect();
    Reader.Release();
  });
  FlushRenderingCommands();
  if (FSlateRenderer* Renderer = FindRenderer())
    Renderer->OnBackBufferReadyToPresent().RemoveAll(this);
}

// On the render thread, for every window.
#if UE_VERSION_OLDER_THAN(5, 8, 0)
void FGlitchwatchWatcher::OnPresent(SWindow& Window, const FTextureRHIRef& BackBuffer) {
  FRHITexture* Texture = BackBuffer.GetReference();
#else
void FGlitchwatchWatcher::OnPresent(SWindow& Window, ISlateViewportProvider& Viewport) {
  FRHITexture* Texture = Viewport.GetBackBufferResource();
#endif
  Reader.Collect();
  if (Texture && &Window == GameWindow) Obstacle = Reader.Read(*Texture, bIsHdr);
}
