#pragma once

#include "CoreMinimal.h"
#include "Kismet/BlueprintFunctionLibrary.h"

#include "GlitchwatchLibrary.generated.h"

struct glitchwatch_client;

// Both are in the C SDK's order.
UENUM(BlueprintType)
enum class EGlitchwatchState : uint8 { Playing, Loading, Menu, Cutscene, Paused };

UENUM(BlueprintType)
enum class EGlitchwatchSeverity : uint8 { Low, Medium, High, Critical };

/** Tells glitchwatch what the game knows, from any thread. While it is off, these do nothing. */
UCLASS()
class GLITCHWATCH_API UGlitchwatchLibrary : public UBlueprintFunctionLibrary {
  GENERATED_BODY()

public:
  /** Raises an incident, with a clip of this moment. Reports with one title are one issue. */
  UFUNCTION(BlueprintCallable, Category = "Glitchwatch")
  static void Report(const FString& Title,
                     EGlitchwatchSeverity Severity = EGlitchwatchSeverity::Medium);

  /** A still or black picture is no glitch in a menu, for example. */
  UFUNCTION(BlueprintCallable, Category = "Glitchwatch")
  static void SetState(EGlitchwatchState State);

  /** Describes the frames from now on. Empty text removes the key. */
  UFUNCTION(BlueprintCallable, Category = "Glitchwatch")
  static void SetContext(const FString& Key, const FString& Text);

  /** Notes that something happened now, such as a checkpoint. */
  UFUNCTION(BlueprintCallable, Category = "Glitchwatch")
  static void Mark(const FString& Name);

  /** For the functions of glitchwatch.h, all of which accept the null that it is while off. */
  static glitchwatch_client* GetClient();
};
