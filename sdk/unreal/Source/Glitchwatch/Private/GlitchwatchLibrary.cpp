#include "GlitchwatchLibrary.h"

#include "GlitchwatchWatcher.h"

void UGlitchwatchLibrary::Report(const FString& Title, EGlitchwatchSeverity Severity) {
  glitchwatch_report(GetClient(), TCHAR_TO_UTF8(*Title),
                     static_cast<glitchwatch_severity>(Severity));
}

void UGlitchwatchLibrary::SetState(EGlitchwatchState State) {
  if (FGlitchwatchWatcher* Watcher = FGlitchwatchWatcher::Get())
    Watcher->SetState(static_cast<glitchwatch_state>(State));
}

void UGlitchwatchLibrary::SetContext(const FString& Key, const FString& Text) {
  if (Text.IsEmpty()) glitchwatch_set_text(GetClient(), TCHAR_TO_UTF8(*Key), nullptr);
  else glitchwatch_set_text(GetClient(), TCHAR_TO_UTF8(*Key), TCHAR_TO_UTF8(*Text));
}

void UGlitchwatchLibrary::Mark(const FString& Name) {
  glitchwatch_mark(GetClient(), TCHAR_TO_UTF8(*Name), nullptr);
}

glitchwatch_client* UGlitchwatchLibrary::GetClient() {
  FGlitchwatchWatcher* Watcher = FGlitchwatchWatcher::Get();
  return Watcher ? Watcher->Client : nullptr;
}
