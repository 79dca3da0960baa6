// The part of Unreal's API that the plug-in uses, with its signatures. The test makes each of the
// engine's headers include this. One thread does all the work, and the GPU is two frames behind.
#pragma once

#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <vector>

// ---- Core

using uint8 = uint8_t;
using int32 = int32_t;
using uint32 = uint32_t;
using TCHAR = char16_t;

#define TEXT(text) u##text
#define PLATFORM_WINDOWS 0
#define THIRD_PARTY_INCLUDES_START
#define THIRD_PARTY_INCLUDES_END
#define CORE_API
#define GLITCHWATCH_API __attribute__((visibility("default")))
#define UE_VERSION_OLDER_THAN(major, minor, patch) (500 + ENGINE_MINOR_VERSION < major * 100 + minor)

struct FString {
  FString(const TCHAR* From = u"") : Data(From) {}
  const TCHAR* operator*() const { return Data.c_str(); }
  bool IsEmpty() const { return Data.empty(); }
  bool operator==(const TCHAR* Other) const { return Data == Other; }

private:
  std::u16string Data;
};

struct FName {
  FName(const TCHAR*) {}
};

struct FTCHARToUTF8 {
  explicit FTCHARToUTF8(const TCHAR* From);
  const char* Get() const { return Data.c_str(); }

private:
  std::string Data;
};
std::u16string Widen(const char* Text);
#define TCHAR_TO_UTF8(text) FTCHARToUTF8(text).Get()
#define UTF8_TO_TCHAR(text) Widen(text).c_str()

void WriteLog(const char* Level, const TCHAR* Format, const TCHAR* Text = u"");
#define DECLARE_LOG_CATEGORY_EXTERN(name, ...) extern int name
#define DEFINE_LOG_CATEGORY(name) int name
#define UE_LOG(category, level, ...) { (void)category; WriteLog(#level, __VA_ARGS__); }

template <class T>
struct TUniquePtr {
  T* operator->() const { return Held.get(); }
  void Reset() { Held.reset(); }
  std::unique_ptr<T> Held;
};
template <class T, class... Arguments>
TUniquePtr<T> MakeUnique(Arguments&&... Given) { return {std::make_unique<T>(Given...)}; }

template <class T>
struct TSharedPtr {
  TSharedPtr(T* From = nullptr) : Held(From) {}
  T* operator->() const { return Held; }
  T* Get() const { return Held; }
  bool IsValid() const { return Held; }

private:
  T* Held;
};

struct FIntPoint {
  int32 X, Y;
  bool operator!=(const FIntPoint& Other) const { return X != Other.X || Y != Other.Y; }
  static const FIntPoint ZeroValue;
};
inline const FIntPoint FIntPoint::ZeroValue{0, 0};
struct FVector { double X, Y, Z; };
struct FRotator { double Pitch, Yaw, Roll; };

template <class... Arguments>
struct TMulticastDelegate {
  template <class T>
  void AddRaw(T* Owner, void (T::*Method)(Arguments...)) {
    assert(!Bound);
    Bound = [=](Arguments... Given) { (Owner->*Method)(Given...); };
  }
  void RemoveAll(const void*) { Bound = nullptr; }
  void Broadcast(Arguments... Given) { if (Bound) Bound(Given...); }
  bool IsBound() const { return bool(Bound); }

private:
  std::function<void(Arguments...)> Bound;
};

struct FTickerDelegate {
  template <class T>
  static FTickerDelegate CreateRaw(T* Owner, bool (T::*Method)(float)) {
    return {[=](float Seconds) { return (Owner->*Method)(Seconds); }};
  }
  std::function<bool(float)> Bound;
};

struct FTSTicker {
  struct FDelegateHandle {
    bool IsValid() const { return bIsSet; }
    void Reset() { bIsSet = false; }
    bool bIsSet = false;
  };
  static FTSTicker& GetCoreTicker() { static FTSTicker Ticker; return Ticker; }
  FDelegateHandle AddTicker(const FTickerDelegate& Given, float = 0) { Added = Given; return {true}; }
  static void RemoveTicker(FDelegateHandle) { GetCoreTicker().Added = {}; }
  void Tick(float Seconds) { if (Added.Bound && !Added.Bound(Seconds)) Added = {}; }

private:
  FTickerDelegate Added;
};

struct FCoreDelegates {
  static inline TMulticastDelegate<> OnHandleSystemError, OnEnginePreExit;
};

inline bool GIsEditor = false;
struct FPlatformMisc { static FString GetEnvironmentVariable(const TCHAR* Name); };
struct FCommandLine { static const TCHAR* Get(); };
struct FParse { static bool Param(const TCHAR* Line, const TCHAR* Name); };
struct FApp {
  static bool CanEverRender() { return !FParse::Param(FCommandLine::Get(), u"nullrhi"); }
  static const TCHAR* GetProjectName() { return u"Quête"; }
};

struct IModuleInterface {
  virtual ~IModuleInterface() {}
  virtual void StartupModule() {}
  virtual void ShutdownModule() {}
};
#define IMPLEMENT_MODULE(type, name) IModuleInterface* Initialize##name() { return new type(); }

// ---- RHI and RenderCore

enum EPixelFormat : uint8 { PF_Unknown, PF_B8G8R8A8, PF_R8G8B8A8, PF_A2B10G10R10, PF_FloatRGBA, PF_G8 };
struct FPixelFormatInfo { int32 BlockBytes; };
inline FPixelFormatInfo GPixelFormats[] = {{0}, {4}, {4}, {4}, {8}, {1}};
enum class ERHIAccess { Unknown, Present, SRVMask, CopySrc };
inline FString GRHIAdapterName = u"Fake GPU", GRHIAdapterUserDriverVersion = u"1.0";
inline int GpuFrame = 0, LiveReadbacks = 0;

struct FRHITexture {
  FIntPoint GetSizeXY() const { return Size; }
  EPixelFormat GetFormat() const { return Format; }
  FIntPoint Size;
  EPixelFormat Format;
  ERHIAccess Access;
  std::vector<uint8> Pixels;
};
struct FTextureRHIRef {
  FRHITexture* GetReference() const { return Held; }
  FRHITexture* Held;
};

struct FRHITransitionInfo {
  FRHITransitionInfo(FRHITexture* Of, ERHIAccess From, ERHIAccess To)
      : Texture(Of), AccessBefore(From), AccessAfter(To) {}
  FRHITexture* Texture;
  ERHIAccess AccessBefore, AccessAfter;
};
struct FRHICommandList {
  void Transition(const FRHITransitionInfo& Info) {
    assert(Info.AccessBefore == ERHIAccess::Unknown || Info.AccessBefore == Info.Texture->Access);
    Info.Texture->Access = Info.AccessAfter;
  }
};
struct FRHICommandListImmediate : FRHICommandList {};
struct FRHICommandListExecutor {
  static FRHICommandListImmediate& GetImmediateCommandList() {
    static FRHICommandListImmediate Commands;
    return Commands;
  }
};

inline std::vector<std::function<void(FRHICommandListImmediate&)>> RenderCommands;
#define ENQUEUE_RENDER_COMMAND(name) RenderCommands.push_back
void FlushRenderingCommands();

class FRHIGPUTextureReadback {
public:
  FRHIGPUTextureReadback(FName) { LiveReadbacks++; }
  ~FRHIGPUTextureReadback() { LiveReadbacks--; }
  void EnqueueCopy(FRHICommandList&, FRHITexture* Source);
  bool IsReady() { return GpuFrame >= ReadyAt; }
  void* Lock(int32& OutRowPitchInPixels, int32* OutBufferHeight = nullptr);
  void Unlock() { assert(bIsLocked), bIsLocked = false; }

private:
  FRHITexture Staging = {};
  int ReadyAt = 0;
  bool bIsLocked = false;
};

// ---- Slate

class SWindow {
public:
  bool GetIsHDR() const { return bHdr; }
  bool IsWindowMinimized() const { return bMinimised; }
  bool bHdr = false, bMinimised = false;
};

class ISlateViewportProvider {
public:
  FRHITexture* GetBackBufferResource() const { return Held; }
  FRHITexture* Held;
};

struct FSlateRenderer {
#if UE_VERSION_OLDER_THAN(5, 8, 0)
  using FOnBackBufferReadyToPresent = TMulticastDelegate<SWindow&, const FTextureRHIRef&>;
#else
  using FOnBackBufferReadyToPresent = TMulticastDelegate<SWindow&, ISlateViewportProvider&>;
#endif
  FOnBackBufferReadyToPresent& OnBackBufferReadyToPresent() { return Delegate; }

private:
  FOnBackBufferReadyToPresent Delegate;
};

struct FSlateApplication {
  static bool IsInitialized() { return true; }
  static FSlateApplication Get() { return {}; }
  FSlateRenderer* GetRenderer() const { static FSlateRenderer Renderer; return &Renderer; }
};

// ---- CoreUObject and Engine

#define UENUM(...)
#define UCLASS(...)
#define UFUNCTION(...)
#define GENERATED_BODY()
class UBlueprintFunctionLibrary {};

struct APlayerController {
  void GetPlayerViewPoint(FVector& Location, FRotator& Rotation) const { Location = Place, Rotation = {}; }
  FVector Place;
};

class UWorld {
public:
  bool IsPaused() const { return bPaused; }
  const FString GetMapName() const { return u"Docks"; }
  APlayerController* GetFirstPlayerController() const { return Player; }
  APlayerController* Player;
  bool bPaused = false;
};

struct FCoreUObjectDelegates {
  static inline TMulticastDelegate<const FString&> PreLoadMap;
  static inline TMulticastDelegate<UWorld*> PostLoadMapWithWorld;
};

struct UGameViewportClient {
  TSharedPtr<SWindow> GetWindow() { return Window; }
  UWorld* GetWorld() const { return World; }
  SWindow* Window;
  UWorld* World;
};

template <class T>
struct TObjectPtr {
  T* Get() const { return Held; }
  T* Held;
};
struct UEngine { TObjectPtr<UGameViewportClient> GameViewport; };
inline UEngine* GEngine = nullptr;
