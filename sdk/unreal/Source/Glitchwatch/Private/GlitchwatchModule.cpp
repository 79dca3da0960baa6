#include "CoreMinimal.h"
#include "GlitchwatchWatcher.h"
#include "HAL/PlatformMisc.h"
#include "Misc/App.h"
#include "Misc/CommandLine.h"
#include "Misc/Parse.h"
#include "Modules/ModuleManager.h"
#include "RHI.h"

class FGlitchwatchModule : public IModuleInterface {
public:
  virtual void StartupModule() override {
    if (const TCHAR* Reason = WhyOff()) {
      UE_LOG(LogGlitchwatch, Log, TEXT("It is off: %s."), Reason);
    } else if (glitchwatch_client* Client = Open()) {
      UE_LOG(LogGlitchwatch, Log, TEXT("Frames are sent while `glitchwatch daemon` runs."));
      Watcher = MakeUnique<FGlitchwatchWatcher>(Client);
    } else {
      UE_LOG(LogGlitchwatch, Warning,
             TEXT("It is off: GLITCHWATCH_ADDRESS must be like tcp://127.0.0.1:5757."));
    }
  }

  virtual void ShutdownModule() override { Watcher.Reset(); }

private:
  static const TCHAR* WhyOff() {
    const bool bIsAsked = FParse::Param(FCommandLine::Get(), TEXT("glitchwatch"));
    if (FPlatformMisc::GetEnvironmentVariable(TEXT("GLITCHWATCH_ADDRESS")) == TEXT("off"))
      return TEXT("GLITCHWATCH_ADDRESS is off");
    if (!FApp::CanEverRender()) return TEXT("this process draws nothing");
    if (bIsAsked || !(GIsEditor || UE_BUILD_SHIPPING)) return nullptr;
    return TEXT("the editor and Shipping builds need -glitchwatch on their command line");
  }

  // No build is named. Unreal's is often the engine's own, and would override the daemon's --build.
  static glitchwatch_client* Open() {
    const FTCHARToUTF8 Game(FApp::GetProjectName());
    const FTCHARToUTF8 Gpu(*GRHIAdapterName), Driver(*GRHIAdapterUserDriverVersion);
    glitchwatch_options Options = {};
    Options.game = reinterpret_cast<const char*>(Game.Get());
    Options.gpu = reinterpret_cast<const char*>(Gpu.Get());
    Options.driver = reinterpret_cast<const char*>(Driver.Get());
    return glitchwatch_open(&Options);
  }

  TUniquePtr<FGlitchwatchWatcher> Watcher;
};

IMPLEMENT_MODULE(FGlitchwatchModule, Glitchwatch)
