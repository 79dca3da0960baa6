using System.IO;
using UnrealBuildTool;

public class Glitchwatch : ModuleRules
{
    public Glitchwatch(ReadOnlyTargetRules Target) : base(Target)
    {
        string Sdk = Path.GetFullPath(Path.Combine(PluginDirectory, "..", "c"));
        if (!File.Exists(Path.Combine(Sdk, "glitchwatch_ring.h")))
        {
            throw new BuildException(
                "The glitchwatch plug-in needs its C SDK. Copy glitchwatch's folder sdk/c to {0}", Sdk);
        }
        PublicIncludePaths.Add(Sdk);

        PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;
        bUseUnity = false; // so that the SDK's Windows headers stay in their own file
        PublicDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine" });
        PrivateDependencyModuleNames.AddRange(new[] { "RHI", "RenderCore", "Slate", "SlateCore" });
    }
}
