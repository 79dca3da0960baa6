#pragma once

#include <atomic>

#include "Containers/Ticker.h"
#include "CoreMinimal.h"
#include "GlitchwatchReader.h"
#include "Misc/EngineVersionComparison.h"

class ISlateViewportProvider;
class SWindow;
class UWorld;

DECLARE_LOG_CATEGORY_EXTERN(LogGlitchwatch, Log, All);

/** Follows the engine: the game's window, its presents, level loads, the camera and crashes. */
class FGlitchwatchWatcher {
public:
  /** Takes over the client. There is one watcher at most. */
  explicit FGlitchwatchWatcher(glitchwatch_client* InClient);
  ~FGlitchwatchWatcher();

  /** Null while glitchwatch is off. */
  static FGlitchwatchWatcher* Get();

  /** The game's own state, which is sent unless a level is loading or the world is paused. */
  void SetState(glitchwatch_state State);

  glitchwatch_client* const Client;

private:
  bool Tick(float Seconds);
  void DescribeWorld(UWorld* World);
  void SendState();
  void SendStatus(const SWindow* Window);
  void OnLoading(const FString& Map);
  void OnLoaded(UWorld* World);
  void OnCrash();
  void StopReading();
#if UE_VERSION_OLDER_THAN(5, 8, 0)
  void OnPresent(SWindow& Window, const FTextureRHIRef& BackBuffer);
#else
  void OnPresent(SWindow& Window, ISlateViewportProvider& Viewport);
#endif

  FGlitchwatchReader Reader;
  FTSTicker::FDelegateHandle Ticker;
  bool bIsReading = false;
  const char* LoggedObstacle = nullptr;

  // Shared between threads.
  std::atomic<const SWindow*> GameWindow{nullptr};  // only compared
  std::atomic<const char*> Obstacle{nullptr};
  std::atomic<glitchwatch_state> GameState{GLITCHWATCH_PLAYING};
  std::atomic<bool> bIsHdr{false}, bIsLoading{false}, bIsPaused{false};
};
